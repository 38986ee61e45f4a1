"""Retracing a fit pass by pass, with the numbers that its clusters have at the end."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kmeans_sql.analysis.steps import Step, Values
from kmeans_sql.analysis.worksheet import Worksheet
from kmeans_sql.data.points import Points
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.lloyd import Fit
from kmeans_sql.fit.metric import Centers
from kmeans_sql.model import Model
from kmeans_sql.results.publish import Outcome, summarise
from kmeans_sql.results.result import Result


def observable(fitting: Fitting) -> bool:
    """Whether a fit's own weights and cost are sizes and an SSE, and worth the saved scans."""
    dataset, metric = fitting.dataset, fitting.space.metric
    plain = metric.euclidean and not metric.unit_length and not dataset.reader.weight
    return plain and dataset.census.rows > dataset.engine.dialect.cheap_rows


def walk(
    fitting: Fitting,
    result: Result,
    outcome: Outcome,
    start: Centers,
    fits: Sequence[Fit],
    rows: bool,
) -> Iterator[Step]:
    """`fits` has the state after each pass, and `result` and `outcome` are those of the last."""
    final, path = outcome.model, [start, *(fit.following for fit in fits)]
    worksheet = Worksheet(fitting) if rows else None
    # A fit's cost comes from dot products, which cancel where clusters are very tight.
    observed = observable(fitting) and math.isclose(fits[-1].cost, result.sse, rel_tol=1e-9)
    for number, (fit, centers) in enumerate(zip(fits, path, strict=False), 1):
        model = replace(final, centers=centers)
        if observed:
            sizes = [
                round(weight) for _, weight in sorted(zip(model.ids, fit.weights, strict=True))
            ]
            sse, moved = fit.cost, fit.moved
        else:
            fitting.space.engine.progress(f"Measuring iteration {number} of {len(fits)}")
            measured = summarise(replace(outcome, model=model), None, 0)
            sizes, sse = [cluster.size for cluster in measured.clusters], measured.sse
            moved = _moved_rows(fitting, path[number - 2], centers) if number > 1 else 0
        yield Step(
            iteration=number,
            centers=_by_id(model),
            sizes=tuple(sizes),
            moved_rows=round(moved) if number > 1 else result.rows,
            sse=sse,
            new_centers=_by_id(replace(final, centers=fit.following)),
            rows=worksheet.place(model) if worksheet else (),
        )


def _moved_rows(fitting: Fitting, earlier: Centers, later: Centers) -> float:
    """Rows that weigh nothing are no part of a fit, but they have a cluster."""
    dataset = fitting.dataset
    labelled = Points(dataset.reader.points(weightless=True), dataset.census.rows, weighted=False)
    return fitting.space.moved(labelled, earlier, later)


def _by_id(model: Model) -> tuple[Values, ...]:
    return tuple(map(model.center, range(1, model.k + 1)))
