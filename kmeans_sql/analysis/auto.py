"""`--k auto`: the k that `choose-k` would recommend."""

from kmeans_sql.analysis.survey import DEFAULT_ENDS, survey
from kmeans_sql.data.dataset import prepare
from kmeans_sql.data.source import Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.starts import Start
from kmeans_sql.options import Definition


def choose_automatically(
    engine: Engine, source: Source, definition: Definition
) -> tuple[Fitting, Start, tuple[str, ...]]:
    """The same fitting and start as if the recommended k had been given, and any warning."""
    dataset = prepare(engine, source, definition, DEFAULT_ENDS[0])
    choice, _ = survey(dataset, definition)
    warnings = (choice.reason,) if choice.has_clusters is False else ()
    return *Fitting.with_start(dataset, definition, choice.recommended_k), warnings
