"""`run`: check, fit, number, publish and record."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from kmeans_sql.data.dataset import prepare
from kmeans_sql.data.encoding import check_columns
from kmeans_sql.data.source import Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.lookup import find_schema
from kmeans_sql.errors import InputError
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.model import Model
from kmeans_sql.options import Definition, check_size
from kmeans_sql.results.journal import journal
from kmeans_sql.results.migrations import migrate
from kmeans_sql.results.numbering import number, resolve_numbering
from kmeans_sql.results.outputs import Output
from kmeans_sql.results.publish import Outcome, centroids, clear_outputs, summarise
from kmeans_sql.results.result import Result
from kmeans_sql.results.store import Store
from kmeans_sql.results.succession import succeed

#: Called with the finished result while its rows can still be read, before the commit.
Extra = Callable[[Outcome, Result], None]


@dataclass(frozen=True)
class Controls:
    """The options of one run that are no part of its model."""

    schema: str | None = None
    replace: bool = False
    no_write: bool = False
    force: bool = False
    timeout: float | None = None
    extras: Sequence[Extra] = ()


def run(engine: Engine, definition: Definition, controls: Controls) -> Result:
    started = time.perf_counter()
    source, definition = look_up(engine, definition)
    if definition.k is None:
        raise InputError("Give the number of clusters with --k, or --k auto.")
    name = definition.model or (source.table.name if source.table else None)
    if controls.no_write:
        with engine.transaction(source.whole, controls.timeout):
            outcome = _fit(engine, source, name or "query", definition, None)
            result = summarise(outcome, None, started)
            for extra in controls.extras:
                extra(outcome, result)
        return result
    if name is None:
        raise InputError("--query needs --model, to name the tables that it writes.")
    store = Store(engine, find_schema(engine, controls.schema))
    migrate(engine, store.schema)
    name = store.spelling(name)
    with journal(store, name, "run") as entry, engine.transaction(source.whole, controls.timeout):
        previous = store.claim(name)
        definition = succeed(replace(definition, model=name), previous, controls.replace)
        outputs = clear_outputs(store, name, source, controls.replace)
        outcome = _fit(engine, source, name, definition, previous)
        result = publish(store, outcome, outputs, started)
        for extra in controls.extras:
            extra(outcome, result)
        entry.succeed(result)
    return replace(result, seconds=time.perf_counter() - started)


def look_up(engine: Engine, definition: Definition) -> tuple[Source, Definition]:
    """Find the source and spell the definition's names. No row is read."""
    source = Source.find(engine, definition.table, definition.query, definition.where)
    k = len(definition.centers) or definition.k
    definition = source.resolve(replace(definition, k=k))
    check_columns(source, definition)
    check_size(k if isinstance(k, int) else 1, len(definition.cols))
    return source, resolve_numbering(definition, k if isinstance(k, int) else None)


def publish(store: Store, outcome: Outcome, outputs: dict[str, Output], started: float) -> Result:
    """Write the tables and the model. Nothing shows until the transaction commits."""
    store.engine.progress(f"Writing {outputs['clusters'].table.name}")
    result = summarise(outcome, outputs["clusters"].write(outcome.rows()), started)
    now = datetime.now(UTC)
    outputs["centroids"].write(centroids(store.engine.dialect, result, now))
    model = replace(outcome.model, fitted_rows=result.rows)
    store.save(model, now)
    plain = store.schema == store.engine.default_schema()
    tables = {role: o.table.name if plain else str(o.table) for role, o in outputs.items()}
    return replace(result, tables=tables, fitted=model)


def _fit(
    engine: Engine, source: Source, name: str, definition: Definition, previous: Model | None
) -> Outcome:
    if isinstance(k := definition.k, int):
        fitting = Fitting.begin(prepare(engine, source, definition, k), definition, k)
        start = fitting.start(k)
    else:
        from kmeans_sql.analysis.auto import choose_automatically

        fitting, start = choose_automatically(engine, source, definition)
    dataset, fit = fitting.dataset, fitting.finish(start)
    model = number(name, definition, dataset.features, fit.centers, previous)
    return Outcome(dataset, replace(model, in_use=bool(previous and previous.in_use)), fit)
