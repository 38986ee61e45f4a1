"""`explain`: a fit that writes nothing and shows each pass."""

import time
from dataclasses import replace

from kmeans_sql.analysis.steps import Explanation
from kmeans_sql.analysis.walk import observable, walk
from kmeans_sql.engines.base import Engine
from kmeans_sql.options import Definition
from kmeans_sql.results.numbering import number
from kmeans_sql.results.publish import Outcome, summarise
from kmeans_sql.workflows.run import begin_fit, look_up, require_k

#: The most distances that are fetched, over all rows, clusters and iterations.
MAX_DISTANCES = 2_000_000


def explain(engine: Engine, definition: Definition, max_rows: int) -> Explanation:
    started = time.perf_counter()
    source, definition = look_up(engine, definition)
    require_k(definition)
    with engine.transaction(source.whole):
        fitting, start, warnings = begin_fit(engine, source, definition)
        fits = list(fitting.passes(start, plain=True, observe=observable(fitting)))
        dataset, name = fitting.dataset, definition.model or str(source)
        model = number(name, definition, dataset.features, fits[-1].centers)
        outcome = Outcome(dataset, model, fits[-1], warnings)
        result = summarise(outcome, None, started)
        limit = min(max_rows, MAX_DISTANCES // (model.k * len(fits)))
        steps = tuple(walk(fitting, result, outcome, start.centers, fits, result.rows <= limit))
    notes = []
    if result.rows > limit > 0:
        notes.append(
            f"Each row's distances are left out above {limit:,} rows. "
            "See --show-rows, or narrow the table with --where."
        )
    if definition.init == "auto" and not definition.centers:
        notes.append(
            "The default start is already close to the result. "
            "For a longer walk, use --init first or --centers."
        )
    return Explanation(replace(result, seconds=time.perf_counter() - started), steps, tuple(notes))
