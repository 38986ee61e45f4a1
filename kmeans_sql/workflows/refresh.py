"""`refresh`: a stored model on today's rows, from its stored centres."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from kmeans_sql.data.dataset import Dataset, prepare
from kmeans_sql.data.features import translate
from kmeans_sql.data.source import Key, Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import BusyError, KMeansError, TooFewPointsError
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.fresh import CLEAR_GAIN, fresh_gain
from kmeans_sql.fit.lloyd import Fit
from kmeans_sql.fit.starts import Start
from kmeans_sql.model import Model
from kmeans_sql.results.gates import refresh_gates, refusal
from kmeans_sql.results.history import last_success
from kmeans_sql.results.journal import journal
from kmeans_sql.results.moves import COUNTS, Moves
from kmeans_sql.results.plan import Plan, find_source
from kmeans_sql.results.publish import Outcome, summarise
from kmeans_sql.results.refreshed import Refreshed
from kmeans_sql.results.release import Release
from kmeans_sql.results.store import Store, find_model
from kmeans_sql.results.unseen import count_unseen, describe_unseen
from kmeans_sql.workflows.controls import Controls

#: A guess at a night's movement, as a fraction of the least gap between centres. Only for speed.
USUAL_DRIFT = 0.05


def refresh(
    engine: Engine, name: str, controls: Controls, rescale: bool, gates: Mapping[str, Any]
) -> Refreshed:
    """`gates` are options that join the stored definition."""
    started = time.perf_counter()
    store, seen = find_model(engine, controls.schema, name)
    with journal(store, seen.name, "refresh") as entry:
        source = find_source(engine, seen)
        with entry.transaction(source.whole, controls.timeout):
            stored = store.claim(seen.name)
            if stored is None or stored.definition != seen.definition:
                raise BusyError(f"Another run has just changed the model {seen.name}. Try again.")
            work = Plan.of(store, stored, source, controls.replace)
            model = replace(work.model, definition=replace(stored.definition, **gates))
            try:
                result = _refresh(replace(work, model=model), controls, rescale, started)
            except TooFewPointsError as error:
                raise _too_few(model, source, controls.force) from error
            entry.succeed(result, result.drift, **{n: getattr(result, n) for n in COUNTS})
    return replace(result, seconds=time.perf_counter() - started)


def _refresh(work: Plan, controls: Controls, rescale: bool, started: float) -> Refreshed:
    store = work.store
    dataset, start = _read(store.engine, work, rescale)
    fitting = Fitting.begin(dataset, start.definition, start.k)
    fit = _unchanged(store, dataset, start) or fitting.finish(_warm(start), plain=True)
    outcome = Outcome(dataset, replace(start, centers=fit.centers), fit)
    gain = fresh_gain(fitting, fit.centers)
    unseen = count_unseen(store.engine, dataset.source.relation, dataset.features)
    release = Release(
        store,
        work.outputs,
        start,
        None if controls.force else lambda new: refresh_gates(new, start),
    )
    published, moves = release.publish(outcome, started)
    warnings = (*published.warnings, *_warnings(moves, gain, unseen))
    result = Refreshed(
        **vars(replace(published, warnings=warnings)),
        moved_rows=moves.moved_rows,
        new_rows=moves.new_rows,
        gone_rows=moves.gone_rows,
        drift={i: math.dist(start.point(i), outcome.model.point(i)) for i in sorted(start.ids)},
        fresh_fit_gain=gain,
        unseen=unseen,
    )
    for extra in controls.extras:
        extra(outcome, result)
    return result


def _read(engine: Engine, work: Plan, rescale: bool) -> tuple[Dataset, Model]:
    """Today's rows, and the stored model in their units."""
    model, key = work.model, work.layout.key
    # The key is not looked for again: a bad load must not take it out of the clusters table.
    definition = replace(model.definition, key=key)
    dataset = prepare(engine, work.source, definition, model.k, model.features, "categories" if rescale else "descriptions")
    if not key:
        dataset = replace(dataset, key=Key())
    if rescale:
        moved = (translate(center, model.features, dataset.features) for center in model.centers)
        centers = tuple(map(model.metric.project, moved))
        model = replace(model, features=dataset.features, centers=centers)
    return dataset, model


def _warm(model: Model) -> Start:
    """A night moves the centres little, so the rows are folded before the first pass."""
    gap = min((math.dist(*pair) for pair in combinations(model.centers, 2)), default=0)
    return Start(model.centers, USUAL_DRIFT * gap)


def _unchanged(store: Store, dataset: Dataset, start: Model) -> Fit | None:
    """A fit under --tol is no fixed point, so on the same rows Lloyd would carry it further."""
    last = last_success(store, start.name) if start.definition.tol else None
    if last and last.converged:
        fit = Fit(start.centers, start.centers, passes=1, state="tolerance")
        today = summarise(Outcome(dataset, start, fit), None, 0)
        pairs = zip(today.clusters, last.clusters, strict=True)
        if all(a.size == b.size and math.isclose(a.sse, b.sse, rel_tol=1e-10) for a, b in pairs):
            return fit
    return None


def _too_few(model: Model, source: Source, force: bool) -> KMeansError:
    reason = f"{source} is empty, or has fewer than {model.k} distinct usable rows"
    if force:
        return TooFewPointsError(f"Cannot refresh {model.name}: {reason}. Check the source.")
    return refusal(reason, "Check the source.")


def _warnings(moves: Moves, gain: float, unseen: dict[str, int]) -> Iterator[str]:
    if moves.obstacle:
        fix = " Fit with a unique --key to get them." * moves.keyless
        yield f"Moves are not listed, since {moves.obstacle}.{fix}"
    if unseen:
        yield f"{describe_unseen(unseen)} Refresh with --rescale to learn them."
    if gain >= CLEAR_GAIN:
        yield (
            f"A fresh fit would lower the SSE by about {gain:.0%}. "
            "Look at one with `kmeans-sql run --no-write`."
        )
