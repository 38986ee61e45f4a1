"""The trace of a fit: each pass's centres, sizes and rows, and a workbook of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kmeans_sql.backends.engine import Engine
from kmeans_sql.backends.kernel import Centers
from kmeans_sql.cluster.fit import Fitting
from kmeans_sql.cluster.lloyd import Fit
from kmeans_sql.data.points import Points
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import check_destination, refuse_overwrite
from kmeans_sql.files.write import Sheet, write_workbook
from kmeans_sql.model import Model
from kmeans_sql.names import numbered
from kmeans_sql.publish.outcome import Outcome, build_result
from kmeans_sql.results import Placement, Result, Step, Values


def observable(fitting: Fitting) -> bool:
    """Whether a fit's own weights and cost are sizes and an SSE, and worth the saved scans."""
    dataset = fitting.dataset
    metric = fitting.space.metric
    plain = metric.euclidean and not metric.unit_length and not dataset.reader.weight
    return plain and dataset.rows > fitting.space.cheap_rows


def trace(
    fitting: Fitting,
    result: Result,
    outcome: Outcome,
    start: Centers,
    fits: Sequence[Fit],
    rows: bool,
) -> Iterator[Step]:
    """Describe each pass from its state in `fits`. `result` and `outcome` are the last pass's."""
    final = outcome.model
    path = [start, *(fit.next_centers for fit in fits)]
    traced = TracedRows(fitting) if rows else None
    # A fit's cost comes from dot products, which cancel where clusters are very tight.
    observed = observable(fitting) and math.isclose(fits[-1].cost, result.sse, rel_tol=1e-9)
    for number, (fit, centers) in enumerate(zip(fits, path, strict=False), 1):
        model = replace(final, centers=centers)
        if observed:
            sizes = [
                round(weight) for _, weight in sorted(zip(model.ids, fit.weights, strict=True))
            ]
            sse = fit.cost
            moved = fit.moved
        else:
            fitting.space.engine.progress(f"Measuring iteration {number} of {len(fits)}")
            measured = build_result(replace(outcome, model=model), None, 0)
            sizes = [cluster.size for cluster in measured.clusters]
            sse = measured.sse
            moved = _moved_rows(fitting, path[number - 2], centers) if number > 1 else 0
        yield Step(
            iteration=number,
            centers=_by_id(model),
            sizes=tuple(sizes),
            moved_rows=round(moved) if number > 1 else result.rows,
            sse=sse,
            new_centers=_by_id(replace(final, centers=fit.next_centers)),
            rows=traced.place(model) if traced else (),
        )


def _moved_rows(fitting: Fitting, earlier: Centers, later: Centers) -> float:
    """Count the rows that change cluster, with those that weigh nothing."""
    dataset = fitting.dataset
    labelled = Points(dataset.reader.points(weightless=True), dataset.rows, weighted=False)
    return fitting.space.moved(labelled, earlier, later)


def _by_id(model: Model) -> tuple[Values, ...]:
    return tuple(map(model.center, range(1, model.k + 1)))


class TracedRows:
    """The rows of a small table, in the order of their key."""

    def __init__(self, fitting: Fitting) -> None:
        dataset = fitting.dataset
        self._space = fitting.space
        key = dataset.key.columns
        cols = fitting.definition.cols
        aliases = numbered("o", len(key) + len(cols))
        sources = (f"source.{dataset.engine.dialect.quote(name)}" for name in (*key, *cols))
        rows = Points(dataset.reader.rows(dict(zip(aliases, sources, strict=True))), 0)
        select = self._space.render("explain/rows", rows, columns=aliases, keys=len(key))
        self._points = replace(self._space.keep(select), weighted=False)
        found = dataset.engine.read(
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
            "explain/distances",
            self._points,
            assigned=self._space.assign(self._points, model.centers, ["id"]),
            centers=[model.point(i) for i in range(1, model.k + 1)],
            metric=model.metric,
        )
        placed = tuple(
            Placement(*row, tuple(distances), model.ids[cluster - 1], previous)
            for row, previous, (_, cluster, *distances) in zip(
                self._rows, self._clusters, self._space.engine.read(sql), strict=True
            )
        )
        self._clusters = [row.cluster_id for row in placed]
        return placed


def check_workbook(file: str | Path, engine: Engine) -> Path:
    """Refuse a path before any work is done."""
    path = Path(file).expanduser()
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"explain exports a sheet per iteration, so {file} must end in .xlsx.")
    check_destination(path)
    refuse_overwrite(path, engine.location, "the database")
    return path


def write_steps(path: Path, steps: Sequence[Step]) -> None:
    """Write a workbook with a sheet for each pass."""
    write_workbook(path, map(_sheet, steps))


def _sheet(step: Step) -> Sheet:
    cols = list(step.centers[0])
    ids = range(1, len(step.centers) + 1)
    lines: list[list[object]] = [[i, *step.centers[i - 1].values()] for i in ids]
    marked = set()

    if step.rows:
        distances = (f"Distance to {i}" for i in ids)
        lines += [[], [*step.rows[0].key, *cols, *distances, "Nearest", "Moved from"]]
    for row in step.rows:
        own = [*row.key.values(), *row.values.values()]
        marked.add((len(lines), len(own) + row.cluster_id - 1))
        lines.append([*own, *row.distances, row.cluster_id, row.previous_id if row.moved else None])
    lines += [[], ["New centre", *cols, "Rows"]]
    lines += [[i, *step.new_centers[i - 1].values(), step.sizes[i - 1]] for i in ids]
    lines += [[], ["Rows moved", step.moved_rows], ["SSE", step.sse]]
    # The writer sizes a column for every heading, so pad them to the widest block.
    padding = [""] * (max(map(len, lines)) - len(cols) - 1)
    return Sheet(f"Iteration {step.iteration}", ["Centre", *cols, *padding], lines, marked)
