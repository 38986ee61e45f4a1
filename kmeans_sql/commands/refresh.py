"""`refresh`: a stored model on today's rows, refitted from its stored centres or frozen."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from kmeans_sql.backends.engine import Engine
from kmeans_sql.cluster.fit import CLEAR_GAIN, Fitting, Start, fresh_gain, moved_origin
from kmeans_sql.cluster.lloyd import Fit
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.night import Night, night_of
from kmeans_sql.commands.upgrade import find_for_writing
from kmeans_sql.data.dataset import Dataset, Renewal
from kmeans_sql.data.features import translate
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError, KMeansError, TooFewPointsError
from kmeans_sql.model import Model
from kmeans_sql.publish.gates import (
    Gates,
    Refit,
    refresh_limits,
    refusal,
    shifts_relation,
)
from kmeans_sql.publish.moves import Moves
from kmeans_sql.publish.outcome import Outcome, build_result
from kmeans_sql.publish.scoring import count_unseen, describe_unseen
from kmeans_sql.results import Refreshed
from kmeans_sql.rfm import name_segments
from kmeans_sql.store.runs import read_runs


def renewal(rescale: bool = False, keep_scaling: bool = False, frozen: bool = False) -> Renewal:
    """How much of the model's features a refresh with these options takes from today's rows."""
    if rescale and (keep_scaling or frozen):
        raise InputError(
            f"Give --rescale or {'--frozen' if frozen else '--keep-scaling'}, not both."
        )
    if frozen:
        return "nothing"
    return "categories" if rescale else "descriptions" if keep_scaling else "scaling"


def refresh(
    engine: Engine, name: str, controls: Controls, renew: Renewal, policies: Mapping[str, Any]
) -> Refreshed:
    """Publish a stored model on today's rows. The `policies` join its definition."""
    started = time.perf_counter()
    store, seen = find_for_writing(engine, controls.schema, name)
    with night_of(store, seen, controls, policies) as night:
        try:
            result = _refresh(night, controls, renew)
        except TooFewPointsError as error:
            raise _too_few(night.plan.model, night.plan.source, controls.force) from error
    return replace(result, seconds=time.perf_counter() - started)


def _refresh(night: Night, controls: Controls, renew: Renewal) -> Refreshed:
    engine = night.plan.store.engine
    if renew == "nothing":
        outcome = night.assign()
        refit = Refit(outcome.model)
        gain = 0.0
    else:
        outcome, refit, gain = _refit(night, controls, renew)
    start = refit.start
    model = outcome.model
    unseen = count_unseen(engine, outcome.dataset.source.relation, model.features)
    limits = refresh_limits(model.definition)
    gates = None if controls.force else Gates(engine, limits, night.latest, refit)
    published, moves = night.publish(outcome, gates)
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
        **moves.counts(),
        drift={i: math.dist(start.point(i), model.point(i)) for i in sorted(start.ids)},
        fresh_fit_gain=gain,
        unseen=unseen,
        renamed=renamed,
    )
    for extra in controls.extras:
        extra(outcome, result)
    night.run_log.record_success(result, result.drift, **moves.counts())
    return result


def _refit(night: Night, controls: Controls, renew: Renewal) -> tuple[Outcome, Refit, float]:
    """Iterate from the stored centres. Also gives what a fresh fit would gain."""
    dataset = night.read(renew)
    stored = night.plan.model
    if renew == "descriptions":
        start = replace(stored, features=dataset.features)
    else:
        dataset = moved_origin(dataset, _in_units_of(dataset, stored).centers) or dataset
        start = _in_units_of(dataset, stored)
    fitting = Fitting.begin(dataset, start.definition, start.k, controls.tuning)
    first, fit = _iterate(night, fitting, start)
    model = name_segments(dataset.engine, replace(start, centers=fit.centers))
    outcome = Outcome(dataset, model, fit, context=night.context)
    return outcome, Refit(start, first.weights), fresh_gain(fitting, fit.centers)


def _in_units_of(dataset: Dataset, model: Model) -> Model:
    if dataset.features == model.features:
        return model
    moved = (translate(center, model.features, dataset.features) for center in model.centers)
    return replace(
        model, features=dataset.features, centers=tuple(map(model.metric.project, moved))
    )


def _iterate(night: Night, fitting: Fitting, start: Model) -> tuple[Fit, Fit]:
    """The first pass and the last. On unchanged rows the first leaves the centres as they are."""
    # A night moves the centres little, so the rows are pruned before the first pass.
    gap = min((math.dist(*pair) for pair in combinations(start.centers, 2)), default=0)
    passes = fitting.passes(
        Start(start.centers, fitting.space.tuning.usual_drift * gap), plain=True
    )
    first = next(passes)
    if start.features == night.plan.model.features and all(first.weights):
        engine = fitting.dataset.engine
        updated = replace(start, centers=first.next_centers)
        shifts = shifts_relation(engine.dialect, start, updated)
        if not engine.value(engine.dialect.render("moved_centers", shifts=shifts)):
            return first, replace(first, state="converged")
        if start.definition.tol and _as_when_fitted(night, Outcome(fitting.dataset, start, first)):
            return first, replace(first, state="tolerance")
    return first, [first, *passes][-1]


def _as_when_fitted(night: Night, outcome: Outcome) -> bool:
    """Whether sizes and errors are those of the centres' own run. --tol ends at no fixed point."""
    latest = night.latest
    run_id = latest.log[latest.entry.fitted_in - 1].run_id
    runs = read_runs(night.plan.store, latest.model.name)
    last = next((run for run in runs if run.run_id == run_id), None)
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
