"""`choose-k` and `explain`: the commands that fit and write no table."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kmeans_sql.backends.engine import Engine
from kmeans_sql.choose_k.compare import DEFAULT_ENDS, compare_ks
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.commands.run import begin_fit, look_up, require_k
from kmeans_sql.data.dataset import prepare
from kmeans_sql.explain.trace import observable, trace
from kmeans_sql.options import Definition
from kmeans_sql.publish.numbering import number
from kmeans_sql.publish.outcome import Outcome, build_result
from kmeans_sql.results import Choice, Explanation

#: The most distances that are fetched, over all rows, clusters and iterations.
MAX_DISTANCES = 2_000_000


def choose_k(
    engine: Engine,
    definition: Definition,
    ks: Sequence[int],
    methods: Sequence[str],
    plot: Path | None,
    tuning: Tuning,
) -> Choice:
    """Compare values of k, and draw any `plot`. With no `ks`, the range follows the data."""
    started = time.perf_counter()
    source, definition = look_up(engine, definition)
    with engine.transaction(source.whole):
        dataset = prepare(engine, source, definition, max(ks, default=DEFAULT_ENDS[0]))
        choice, candidates = compare_ks(dataset, definition, tuning, ks, methods)
        if plot:
            from kmeans_sql.reports.choice import plot_choice

            plot_choice(plot, candidates.fitting, candidates.centers, choice)
    return replace(choice, seconds=time.perf_counter() - started)


def explain(engine: Engine, definition: Definition, max_rows: int, tuning: Tuning) -> Explanation:
    """Fit as `run` does and keep each pass, with its rows if there are up to `max_rows`."""
    started = time.perf_counter()
    source, definition = look_up(engine, definition)
    require_k(definition)
    with engine.transaction(source.whole):
        fitting, start, warnings = begin_fit(engine, source, definition, tuning)
        fits = list(fitting.passes(start, plain=True, observe=observable(fitting)))
        dataset = fitting.dataset
        name = definition.model or str(source)
        model = number(name, definition, dataset.features, fits[-1].centers)
        outcome = Outcome(dataset, model, fits[-1], warnings)
        result = build_result(outcome, None, started)
        limit = min(max_rows, MAX_DISTANCES // (model.k * len(fits)))
        steps = tuple(trace(fitting, result, outcome, start.centers, fits, result.rows <= limit))
    notes = []
    if result.rows > limit > 0:
        notes.append(
            f"Each row's distances are left out above {limit:,} rows. "
            "See --show-rows, or narrow the table with --where."
        )
    if definition.init == "auto" and not definition.centers:
        notes.append(
            "The default start is already close to the result. "
            "For a longer trace, use --init first or --centers."
        )
    return Explanation(replace(result, seconds=time.perf_counter() - started), steps, tuple(notes))
