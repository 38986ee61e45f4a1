"""`choose-k`: fit and score several values of k, and write nothing."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kmeans_sql.analysis.choice import Choice
from kmeans_sql.analysis.survey import DEFAULT_ENDS, survey
from kmeans_sql.data.dataset import prepare
from kmeans_sql.engines.base import Engine
from kmeans_sql.options import Definition
from kmeans_sql.workflows.run import look_up


def choose_k(
    engine: Engine,
    definition: Definition,
    ks: Sequence[int],
    methods: Sequence[str],
    plot: Path | None,
) -> Choice:
    """With no `ks`, the range follows the data."""
    started = time.perf_counter()
    source, definition = look_up(engine, definition)
    with engine.transaction(source.whole):
        dataset = prepare(engine, source, definition, max(ks, default=DEFAULT_ENDS[0]))
        choice, candidates = survey(dataset, definition, ks, methods)
        if plot:
            from kmeans_sql.reports.choice import plot_choice

            plot_choice(plot, candidates.fitting, candidates.centers, choice)
    return replace(choice, seconds=time.perf_counter() - started)
