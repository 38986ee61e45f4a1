"""Retracing a fit pass by pass, with the numbers that its clusters have at the end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kmeans_sql.analysis.steps import Placement, Step, Values
from kmeans_sql.data.points import Points
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.metric import Centers
from kmeans_sql.model import Model
from kmeans_sql.names import numbered
from kmeans_sql.results.publish import Outcome, summarise


def walk(fitting: Fitting, outcome: Outcome, path: Sequence[Centers], rows: bool) -> Iterator[Step]:
    """`path` has the centres of each pass, and then those that the last one found."""
    dataset, final = fitting.dataset, outcome.model
    everything = Points(dataset.reader.rows({}), dataset.census.rows, weighted=False)
    worksheet = Worksheet(fitting) if rows else None
    for number, centers in enumerate(path[:-1], 1):
        dataset.engine.progress(f"Measuring iteration {number} of {len(path) - 1}")
        model = replace(final, centers=centers)
        result = summarise(replace(outcome, model=model), None, 0)
        moved = result.rows
        if number > 1:
            moved = int(fitting.space.moved(everything, path[number - 2], centers))
        yield Step(
            iteration=number,
            centers=_by_id(model),
            sizes=tuple(cluster.size for cluster in result.clusters),
            moved_rows=moved,
            sse=result.sse,
            new_centers=_by_id(replace(final, centers=path[number])),
            rows=worksheet.place(model) if worksheet else (),
        )


def _by_id(model: Model) -> tuple[Values, ...]:
    return tuple(map(model.center, range(1, model.k + 1)))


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
            assigned=self._space.assign(self._points, [model.centers], ["id"]),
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
