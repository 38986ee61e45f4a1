"""`run`: check, fit, number, publish and record."""

import time
from dataclasses import replace

from kmeans_sql.backends.catalog import find_schema
from kmeans_sql.backends.engine import Engine
from kmeans_sql.cluster.fit import Fitting, Start
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.commands.controls import Controls
from kmeans_sql.data.dataset import check_columns, prepare
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.options import GATES, OPTIONS, Definition, as_typed, check_size, flag
from kmeans_sql.publish.gates import Baseline, Gates
from kmeans_sql.publish.moves import Moves
from kmeans_sql.publish.numbering import continues, number, resolve_numbering
from kmeans_sql.publish.outcome import Outcome, build_result
from kmeans_sql.publish.publisher import Publisher
from kmeans_sql.publish.tables import OFFERS, plan_outputs
from kmeans_sql.results import Result
from kmeans_sql.rfm import name_segments
from kmeans_sql.store.layout import Context
from kmeans_sql.store.migrations import migrate
from kmeans_sql.store.models import Store
from kmeans_sql.store.runs import logged_run


def run(engine: Engine, definition: Definition, controls: Controls) -> Result:
    """Fit a model, and publish it unless the controls say otherwise."""
    started = time.perf_counter()
    source, definition = look_up(engine, definition)
    require_k(definition)
    name = definition.model or (source.table.name if source.table else None)
    if controls.no_write:
        with engine.transaction(source.whole):
            outcome = _fit(engine, source, name or "query", definition, None, controls)
            result = build_result(outcome, None, started)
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
    with logged_run(store, name, "run") as run_log, run_log.transaction(source.whole):
        previous = store.claim(name)
        definition = replace(definition, model=name)
        related = (
            previous if previous and _has_same_source(previous, definition, controls) else None
        )
        if related:
            controls = replace(controls, orders=related.orders)
        definition = inherit(definition, previous, controls.replace, related is not None)
        if related and not controls.replace:
            store.layout(name).context.check(engine, store.schema, definition)
        outputs = plan_outputs(store, name, source, controls.replace)
        context = Context.of(engine, store.schema, source, definition)
        outcome = replace(
            _fit(engine, source, name, definition, previous, controls), context=context
        )
        baseline = Baseline()
        if related:
            baseline = Baseline.read(related, outputs["clusters"], outcome, definition)
        publisher = Publisher(
            store,
            outputs,
            outcome,
            related if related and continues(definition, outcome.model.k, related) else None,
            None if controls.force else Gates(engine, definition, baseline),
        )
        result, moves = publisher.publish(started)
        for extra in controls.extras:
            extra(outcome, result)
        run_log.record_success(result, None, **moves.counts())
    return replace(result, seconds=time.perf_counter() - started)


def _has_same_source(previous: Model, definition: Definition, controls: Controls) -> bool:
    if controls.orders:
        return previous.orders == controls.orders
    return share_source(definition, previous.definition)


def look_up(engine: Engine, definition: Definition) -> tuple[Source, Definition]:
    """Find the source and spell the definition's names. No row is read."""
    source = Source.find(engine, definition.table, definition.query, definition.where)
    k = len(definition.centers) or definition.k
    definition = source.resolve(replace(definition, k=k))
    check_columns(source, definition)
    check_size(k if isinstance(k, int) else 1, len(definition.cols))
    return source, resolve_numbering(definition, k if isinstance(k, int) else None)


def require_k(definition: Definition) -> None:
    """Refuse a definition without a number of clusters."""
    if definition.k is None:
        raise InputError("Give the number of clusters with --k, or --k auto.")


def begin_fit(
    engine: Engine, source: Source, definition: Definition, tuning: Tuning
) -> tuple[Fitting, Start, tuple[str, ...]]:
    """Read the source and find the start, with any warnings about the choice of k."""
    if isinstance(k := definition.k, int):
        dataset = prepare(engine, source, definition, k)
        return *Fitting.with_start(dataset, definition, k, tuning), ()
    from kmeans_sql.choose_k.compare import choose_automatically

    return choose_automatically(engine, source, definition, tuning)


def _fit(
    engine: Engine,
    source: Source,
    name: str,
    definition: Definition,
    previous: Model | None,
    controls: Controls,
) -> Outcome:
    fitting, start, warnings = begin_fit(engine, source, definition, controls.tuning)
    dataset = fitting.dataset
    fit = fitting.finish(start)
    model = number(name, definition, dataset.features, fit.centers, previous)
    in_use = controls.in_use or bool(previous and previous.in_use)
    model = replace(model, in_use=in_use, orders=controls.orders)
    return Outcome(dataset, name_segments(engine, model), fit, warnings)


def inherit(
    definition: Definition, previous: Model | None, overwrite: bool, same_source: bool
) -> Definition:
    """The definition with the gates and the labels that it does not restate."""
    if previous is None:
        return definition
    old = previous.definition
    kept = list(GATES) if same_source else []
    k = previous.k if definition.k == "auto" else definition.k
    if continues(definition, k, previous):
        kept += ["labels", "order_by"]
    unset = [name for name in kept if getattr(definition, name) in (None, ())]
    definition = replace(definition, **{name: getattr(old, name) for name in unset})
    changes = differences(old, replace(definition, k=k))
    if changes and not overwrite and (previous.in_use or not same_source):
        reason = "is in use" if same_source else "has another source"
        raise InputError(
            f"The model {previous.name} {reason}, and this would change {'; '.join(changes)}.\n"
            f"{OFFERS}"
        )
    return definition


def share_source(old: Definition, new: Definition) -> bool:
    """Whether two definitions read the same table or query."""
    return (old.table, old.query) == (new.table, new.query)


def differences(old: Definition, new: Definition) -> list[str]:
    """List what differs, such as "--k from 3 to 4". Gates are no part of what a model is."""
    return [
        _change(name, as_typed(getattr(old, name)), as_typed(getattr(new, name)))
        for name in OPTIONS
        if name not in (*GATES, "model") and getattr(old, name) != getattr(new, name)
    ]


def _change(name: str, old: str, new: str) -> str:
    return flag(name) if len(old + new) > 200 else f"{flag(name)} from {old} to {new}"
