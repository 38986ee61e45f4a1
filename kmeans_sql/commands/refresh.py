"""`refresh`: a stored model on today's rows and scaling, from its stored centres."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from kmeans_sql.backends.catalog import find_table
from kmeans_sql.backends.engine import Engine
from kmeans_sql.cluster.fit import CLEAR_GAIN, Fitting, Start, fresh_gain, moved_origin
from kmeans_sql.cluster.lloyd import Fit
from kmeans_sql.commands.controls import Controls
from kmeans_sql.data.dataset import Dataset, Renewal, prepare
from kmeans_sql.data.features import translate
from kmeans_sql.data.source import Key, Source
from kmeans_sql.errors import BusyError, InputError, KMeansError, TooFewPointsError
from kmeans_sql.model import Model
from kmeans_sql.publish.gates import (
    Baseline,
    Gates,
    Refit,
    refresh_limits,
    refusal,
    shifts_relation,
)
from kmeans_sql.publish.moves import COUNTS, Moves
from kmeans_sql.publish.outcome import Outcome, build_result
from kmeans_sql.publish.publisher import Plan, Publisher
from kmeans_sql.publish.scoring import count_unseen, describe_unseen
from kmeans_sql.results import Refreshed
from kmeans_sql.rfm import name_segments
from kmeans_sql.store.layout import Context
from kmeans_sql.store.models import find_model
from kmeans_sql.store.runs import last_success, logged_run


def renewal(rescale: bool = False, keep_scaling: bool = False) -> Renewal:
    """How much of the model's features a refresh with these options takes from today's rows."""
    if rescale and keep_scaling:
        raise InputError("Give --rescale or --keep-scaling, not both.")
    return "categories" if rescale else "descriptions" if keep_scaling else "scaling"


def refresh(
    engine: Engine, name: str, controls: Controls, renew: Renewal, gates: Mapping[str, Any]
) -> Refreshed:
    """Refit a model from its stored centres, and publish it. `gates` join its definition."""
    started = time.perf_counter()
    store, seen = find_model(engine, controls.schema, name)
    own = seen.definition
    with logged_run(store, seen.name, "refresh") as run_log:
        table = find_table(engine, own.table) if own.table else None
        with run_log.transaction(None if own.where else table):
            stored = store.claim(seen.name)
            if stored is None or stored.definition != own:
                raise BusyError(f"Another run has just changed the model {seen.name}. Try again.")
            engine.use_settings(store.layout(seen.name).context.settings)
            source = Source.find(engine, table, own.query, own.where)
            work = Plan.of(store, stored, source, controls.replace)
            model = replace(work.model, definition=replace(own, **gates))
            try:
                result = _refresh(replace(work, model=model), controls, renew, started)
            except TooFewPointsError as error:
                raise _too_few(model, source, controls.force) from error
            run_log.record_success(result, result.drift, **{n: getattr(result, n) for n in COUNTS})
    return replace(result, seconds=time.perf_counter() - started)


def _refresh(work: Plan, controls: Controls, renew: Renewal, started: float) -> Refreshed:
    store = work.store
    engine = work.store.engine
    context = Context.of(engine, store.schema, work.source, work.model.definition)
    dataset, start = _read(engine, work, renew)
    fitting = Fitting.begin(dataset, start.definition, start.k, controls.tuning)
    first, fit = _refit(work, fitting, start)
    model = name_segments(engine, replace(start, centers=fit.centers))
    outcome = Outcome(dataset, model, fit, context=context)
    gain = fresh_gain(fitting, fit.centers)
    unseen = count_unseen(engine, dataset.source.relation, dataset.features)
    gates = None
    if not controls.force:
        limits = refresh_limits(start.definition)
        baseline = Baseline.read(start, work.outputs["clusters"], outcome, limits)
        gates = Gates(engine, limits, baseline, Refit(start, first.weights))
    published, moves = Publisher(store, work.outputs, outcome, start, gates).publish(started)
    renamed = {i: old for i, old in enumerate(start.labels, 1) if old != model.labels[i - 1]}
    warnings = (
        *published.warnings,
        *(
            f"Cluster {i} was {old}, and is now {model.labels[i - 1]}."
            for i, old in renamed.items()
        ),
        *_warnings(moves, gain, unseen),
    )
    result = Refreshed(
        **vars(replace(published, warnings=warnings)),
        moved_rows=moves.moved_rows,
        new_rows=moves.new_rows,
        gone_rows=moves.gone_rows,
        drift={i: math.dist(start.point(i), model.point(i)) for i in sorted(start.ids)},
        fresh_fit_gain=gain,
        unseen=unseen,
        renamed=renamed,
    )
    for extra in controls.extras:
        extra(outcome, result)
    return result


def _read(engine: Engine, work: Plan, renew: Renewal) -> tuple[Dataset, Model]:
    """Today's rows, and the stored model in their units."""
    model = work.model
    key = work.layout.key
    # The key is not looked for again: a bad load must not take it out of the clusters table.
    definition = replace(model.definition, key=key)
    dataset = prepare(engine, work.source, definition, model.k, model.features, renew)
    if not key:
        dataset = replace(dataset, key=Key())
    if renew == "descriptions":
        return dataset, replace(model, features=dataset.features)
    dataset = moved_origin(dataset, _in_units_of(dataset, model).centers) or dataset
    return dataset, _in_units_of(dataset, model)


def _in_units_of(dataset: Dataset, model: Model) -> Model:
    if dataset.features == model.features:
        return model
    moved = (translate(center, model.features, dataset.features) for center in model.centers)
    return replace(
        model, features=dataset.features, centers=tuple(map(model.metric.project, moved))
    )


def _refit(work: Plan, fitting: Fitting, start: Model) -> tuple[Fit, Fit]:
    """The first pass and the last. On unchanged rows the first leaves the centres as they are."""
    # A night moves the centres little, so the rows are pruned before the first pass.
    gap = min((math.dist(*pair) for pair in combinations(start.centers, 2)), default=0)
    passes = fitting.passes(
        Start(start.centers, fitting.space.tuning.usual_drift * gap), plain=True
    )
    first = next(passes)
    if start.features == work.model.features and all(first.weights):
        engine = work.store.engine
        updated = replace(start, centers=first.next_centers)
        shifts = shifts_relation(engine.dialect, start, updated)
        if not engine.value(engine.dialect.render("moved_centers", shifts=shifts)):
            return first, replace(first, state="converged")
        if start.definition.tol and _as_last_time(work, Outcome(fitting.dataset, start, first)):
            return first, replace(first, state="tolerance")
    return first, [first, *passes][-1]


def _as_last_time(work: Plan, outcome: Outcome) -> bool:
    """Whether sizes and errors are the last run's. A fit under --tol is no fixed point."""
    last = last_success(work.store, work.model.name)
    if not (last and last.converged):
        return False
    pairs = zip(build_result(outcome, None, 0).clusters, last.clusters, strict=True)
    return all(a.size == b.size and math.isclose(a.sse, b.sse, rel_tol=1e-10) for a, b in pairs)


def _too_few(model: Model, source: Source, force: bool) -> KMeansError:
    reason = f"{source} is empty, or has fewer than {model.k} distinct usable rows"
    if force:
        return TooFewPointsError(f"Cannot refresh {model.name}: {reason}. Check the source.")
    return refusal(reason, "Check the source.")


def _warnings(moves: Moves, gain: float, unseen: dict[str, int]) -> Iterator[str]:
    if moves.obstacle:
        fix = " Fit with a unique --key to get them." if moves.keyless else ""
        yield f"Moves are not listed, since {moves.obstacle}.{fix}"
    if unseen:
        yield f"{describe_unseen(unseen)} Refresh with --rescale to learn them."
    if gain >= CLEAR_GAIN:
        yield (
            f"A fresh fit would lower the SSE by about {gain:.0%}. "
            "Look at one with `kmeans-sql run --no-write`."
        )
