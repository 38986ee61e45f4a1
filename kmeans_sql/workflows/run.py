"""`run`: check, fit, number, publish and record."""

import time
from dataclasses import replace
from functools import partial

from kmeans_sql.data.dataset import prepare
from kmeans_sql.data.encoding import check_columns
from kmeans_sql.data.source import Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.lookup import find_schema
from kmeans_sql.errors import InputError
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.starts import Start
from kmeans_sql.model import Model
from kmeans_sql.options import Definition, check_size
from kmeans_sql.results.context import Context
from kmeans_sql.results.gates import Baseline, Gates
from kmeans_sql.results.journal import journal
from kmeans_sql.results.migrations import migrate
from kmeans_sql.results.moves import Moves
from kmeans_sql.results.numbering import continues, number, resolve_numbering
from kmeans_sql.results.publish import Outcome, clear_outputs, summarise
from kmeans_sql.results.release import Release
from kmeans_sql.results.result import Result
from kmeans_sql.results.store import Store
from kmeans_sql.results.succession import share_source, succeed
from kmeans_sql.rfm.naming import name_segments
from kmeans_sql.workflows.controls import Controls


def run(engine: Engine, definition: Definition, controls: Controls) -> Result:
    started = time.perf_counter()
    source, definition = look_up(engine, definition)
    require_k(definition)
    name = definition.model or (source.table.name if source.table else None)
    if controls.no_write:
        with engine.transaction(source.whole):
            outcome = _fit(engine, source, name or "query", definition, None, controls)
            result = summarise(outcome, None, started)
            if not controls.force:
                Gates(engine, definition).enforce(result, Moves())
            for extra in controls.extras:
                extra(outcome, result)
        return result
    if name is None:
        raise InputError("--query needs --model, to name the tables that it writes.")
    store = Store(engine, find_schema(engine, controls.schema))
    migrate(engine, store.schema)
    name = store.spelling(name)
    with journal(store, name, "run") as entry, entry.transaction(source.whole):
        previous, definition = store.claim(name), replace(definition, model=name)
        is_same_source = controls.same_source or partial(share_source, definition)
        related = previous if previous and is_same_source(previous.definition) else None
        definition = succeed(definition, previous, controls.replace, related is not None)
        if related and not controls.replace:
            store.layout(name).context.check(engine, store.schema, definition)
        outputs = clear_outputs(store, name, source, controls.replace)
        context = Context.of(engine, store.schema, source, definition)
        outcome = replace(
            _fit(engine, source, name, definition, previous, controls), context=context
        )
        baseline = Baseline()
        if related:
            baseline = Baseline.read(related, outputs["clusters"], outcome, definition)
        release = Release(
            store,
            outputs,
            outcome,
            related if related and continues(definition, outcome.model.k, related) else None,
            None if controls.force else Gates(engine, definition, baseline),
        )
        result, moves = release.publish(started)
        for extra in controls.extras:
            extra(outcome, result)
        entry.succeed(result, None, **moves.counts())
    return replace(result, seconds=time.perf_counter() - started)


def look_up(engine: Engine, definition: Definition) -> tuple[Source, Definition]:
    """Find the source and spell the definition's names. No row is read."""
    source = Source.find(engine, definition.table, definition.query, definition.where)
    k = len(definition.centers) or definition.k
    definition = source.resolve(replace(definition, k=k))
    check_columns(source, definition)
    check_size(k if isinstance(k, int) else 1, len(definition.cols))
    return source, resolve_numbering(definition, k if isinstance(k, int) else None)


def require_k(definition: Definition) -> None:
    if definition.k is None:
        raise InputError("Give the number of clusters with --k, or --k auto.")


def begin_fit(
    engine: Engine, source: Source, definition: Definition
) -> tuple[Fitting, Start, tuple[str, ...]]:
    """Read the source and find the start, with any warnings about the choice of k."""
    if isinstance(k := definition.k, int):
        return *Fitting.with_start(prepare(engine, source, definition, k), definition, k), ()
    from kmeans_sql.analysis.auto import choose_automatically

    return choose_automatically(engine, source, definition)


def _fit(
    engine: Engine,
    source: Source,
    name: str,
    definition: Definition,
    previous: Model | None,
    controls: Controls,
) -> Outcome:
    fitting, start, warnings = begin_fit(engine, source, definition)
    dataset, fit = fitting.dataset, fitting.finish(start)
    model = name_segments(engine, number(name, definition, dataset.features, fit.centers, previous))
    in_use = controls.in_use or bool(previous and previous.in_use)
    return Outcome(dataset, replace(model, in_use=in_use), fit, warnings)
