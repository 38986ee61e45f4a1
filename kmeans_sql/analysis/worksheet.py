"""Each row's distances in each pass, as one would work them out by hand."""

from dataclasses import replace

from kmeans_sql.analysis.steps import Placement
from kmeans_sql.data.points import Points
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.model import Model
from kmeans_sql.names import numbered


class Worksheet:
    """The rows of a small table, in the order of their key."""

    def __init__(self, fitting: Fitting) -> None:
        dataset, self._space = fitting.dataset, fitting.space
        key, cols = dataset.key.columns, fitting.definition.cols
        aliases = numbered("o", len(key) + len(cols))
        sources = (f"source.{dataset.engine.dialect.quote(name)}" for name in (*key, *cols))
        rows = Points(dataset.reader.rows(dict(zip(aliases, sources, strict=True))), 0)
        select = self._space.render("analysis/worksheet", rows, columns=aliases, keys=len(key))
        self._points = replace(self._space.keep(select), weighted=False)
        found = dataset.engine.query(
            f"SELECT id, {', '.join(aliases)} FROM {self._points.sql} AS worksheet ORDER BY id"
        )
        self._rows = [
            (
                dict(zip(key, values, strict=False)) or {"row": number},
                dict(zip(cols, values[len(key) :], strict=True)),
            )
            for number, *values in found
        ]
        self._clusters: list[int | None] = [None] * len(found)

    def place(self, model: Model) -> tuple[Placement, ...]:
        """Each row's distances in the next pass."""
        sql = self._space.render(
            "analysis/distances",
            self._points,
            assigned=self._space.assign(self._points, model.centers, ["id"]),
            centers=[model.point(i) for i in range(1, model.k + 1)],
            metric=model.metric,
        )
        placed = tuple(
            Placement(*row, tuple(distances), model.ids[cluster - 1], previous)
            for row, previous, (_, cluster, *distances) in zip(
                self._rows, self._clusters, self._space.engine.query(sql), strict=True
            )
        )
        self._clusters = [row.cluster_id for row in placed]
        return placed
