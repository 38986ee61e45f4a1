"""`run`: check, fit, number, publish and record."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from kmeans_sql import parsing
from kmeans_sql.backends.engine import Engine
from kmeans_sql.cluster.fit import Fitting, Start
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.upgrade import open_for_writing
from kmeans_sql.data.columns import check_columns, expand, passed_over
from kmeans_sql.data.dataset import prepare
from kmeans_sql.data.doubts import doubts, lone_clusters
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.options import POLICIES, Definition, Orders, as_typed, check_size, flag
from kmeans_sql.publish.gates import Gates
from kmeans_sql.publish.moves import Moves
from kmeans_sql.publish.numbering import continues, number, resolve_numbering
from kmeans_sql.publish.outcome import Outcome, build_result
from kmeans_sql.publish.publisher import Publisher
from kmeans_sql.publish.tables import OFFERS, plan_outputs
from kmeans_sql.results import Result
from kmeans_sql.rfm import name_segments
from kmeans_sql.rfm.orders import customers_on
from kmeans_sql.store.layout import Context
from kmeans_sql.store.runs import logged_run
from kmeans_sql.store.versions import Stamp

#: Gives the outcome of a definition on a source, under a model's name and after any earlier model.
Producer = Callable[[Source, Definition, Model | None], Outcome]


def run(engine: Engine, given: Definition, controls: Controls) -> Result:
    """Fit a model, and publish it unless the controls say otherwise."""
    started = time.perf_counter()
    source, definition = look_up(engine, given)
    require_k(definition)
    if controls.orders and controls.as_of:
        source = customers_on(engine, controls.orders, controls.as_of)
    name = definition.model or (source.table.name if source.table else None)
    if controls.no_write:
        with engine.transaction(source.whole):
            outcome = _fit(engine, name or "query", given, controls, source, definition, None)
            result = build_result(outcome, None, started)
            if not controls.force:
                Gates(engine, definition).enforce(result, Moves())
            for extra in controls.extras:
                extra(outcome, result)
        return result
    if name is None:
        raise InputError("--query needs --model, to name the tables that it writes.")
    fit = partial(_fit, engine, name, given, controls)
    result = define(engine, source, replace(definition, model=name), controls, "run", fit)
    return replace(result, seconds=time.perf_counter() - started)


def define(
    engine: Engine,
    source: Source,
    definition: Definition,
    controls: Controls,
    command: str,
    produce: Producer,
) -> Result:
    """Publish a model under a definition, as a new model or as the next version of a stored one."""
    started = time.perf_counter()
    store = open_for_writing(engine, controls.schema, definition.model)
    name = store.spelling(definition.model or "")
    with logged_run(store, name, command) as run_log, run_log.transaction(source.whole):
        previous = store.claim(name)
        stamp = Stamp.after(previous, command, run_log.run_id, controls.as_of)
        earlier = previous.model if previous else None
        definition = replace(definition, model=name)
        related = previous if earlier and _has_same_source(earlier, definition, controls) else None
        definition = inherit(definition, earlier, controls.replace, related is not None)
        if related and not controls.replace:
            related.layout.context.check(engine, store.schema, definition)
        outputs = plan_outputs(store, name, source, controls.replace)
        outcome = produce(source, definition, earlier)
        model = replace(
            outcome.model,
            name=name,
            in_use=controls.in_use or bool(earlier and earlier.in_use),
        )
        context = Context.of(engine, store.schema, source, definition)
        outcome = replace(outcome, model=model, context=context)
        gates = None if controls.force else Gates(engine, definition, related)
        basis = related if related and _keeps_numbers(outcome, related.model) else None
        stamp = stamp if previous else _dated_by_orders(stamp, model)
        publisher = Publisher(store, outputs, outcome, stamp, previous, basis, gates)
        result, moves = publisher.publish(started)
        for extra in controls.extras:
            extra(outcome, result)
        run_log.record_success(result, None, **moves.counts())
    return result


def _has_same_source(previous: Model, definition: Definition, controls: Controls) -> bool:
    # The query of `rfm` changes with its options, so its orders tell.
    if controls.orders:
        return previous.orders is not None and share_source(previous.orders, controls.orders)
    return share_source(definition, previous.definition)


def _keeps_numbers(outcome: Outcome, previous: Model) -> bool:
    """Whether each cluster is the one that had its number. Only a fit matches them up."""
    model = outcome.model
    matched = outcome.fit is not None or model.labels == previous.labels
    return matched and continues(model.definition, model.k, previous)


def _dated_by_orders(stamp: Stamp, model: Model) -> Stamp:
    """A first result of `rfm --as-of` describes that day, so its history begins there."""
    if stamp.as_of or not (model.orders and model.orders.as_of):
        return stamp
    return replace(stamp, as_of=min(parsing.day(model.orders.as_of), parsing.today()))


def look_up(engine: Engine, definition: Definition) -> tuple[Source, Definition]:
    """Find the source and spell the definition's names."""
    source = Source.find(engine, definition.table, definition.query, definition.where)
    k = len(definition.centers) or definition.k
    definition = source.resolve(expand(engine, source, replace(definition, k=k)))
    check_columns(engine.dialect, source, definition)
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
    name: str,
    given: Definition,
    controls: Controls,
    source: Source,
    definition: Definition,
    previous: Model | None,
) -> Outcome:
    fitting, start, warnings = begin_fit(engine, source, definition, controls.tuning)
    dataset = fitting.dataset
    fit = fitting.finish(start)
    model = number(name, definition, dataset.features, fit.centers, previous)
    orders = controls.orders
    if not orders and previous and share_source(definition, previous.definition):
        orders = previous.orders
    model = name_segments(engine, replace(model, orders=orders))
    sizes = {} if definition.weight else dict(zip(model.ids, fit.weights, strict=True))
    warnings += (
        *passed_over(engine.dialect, source, given, dataset.key.columns),
        *(() if orders else doubts(dataset, definition)),
        *lone_clusters([label for i, label in enumerate(model.labels, 1) if sizes.get(i) == 1]),
    )
    return Outcome(dataset, model, fit, warnings)


def inherit(
    definition: Definition, previous: Model | None, overwrite: bool, same_source: bool
) -> Definition:
    """The definition with the policies and the labels that it does not restate."""
    if previous is None:
        return definition
    old = previous.definition
    kept = list(POLICIES) if same_source else ["history_days"]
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


def share_source(old: Definition | Orders, new: Definition | Orders) -> bool:
    """Whether two definitions read the same table or query."""
    return (old.table, old.query) == (new.table, new.query)


def differences(old: Definition | Orders, new: Definition | Orders) -> list[str]:
    """List what differs, such as "--k from 3 to 4". Policies are no part of that."""
    return [
        _change(name, as_typed(getattr(old, name)), as_typed(getattr(new, name)))
        for name in vars(old)
        if name not in (*POLICIES, "model") and getattr(old, name) != getattr(new, name)
    ]


def _change(name: str, old: str, new: str) -> str:
    return flag(name) if len(old + new) > 200 else f"{flag(name)} from {old} to {new}"
