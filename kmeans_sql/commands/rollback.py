"""`rollback`: an earlier version's centres, scaling and labels, on today's rows."""

import time
from dataclasses import replace

from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.night import night_of
from kmeans_sql.commands.upgrade import find_for_writing
from kmeans_sql.errors import InputError
from kmeans_sql.options import POLICIES
from kmeans_sql.publish.scoring import count_unseen, describe_unseen
from kmeans_sql.results import RolledBack
from kmeans_sql.store.versions import Version


def rollback(engine: Engine, name: str, to: int | None, controls: Controls) -> RolledBack:
    """Publish version `to`, or else the previous one, as a new version. No gate applies."""
    started = time.perf_counter()
    store, seen = find_for_writing(engine, controls.schema, name)
    restored = store.earlier(seen, to or _previous(seen))
    policies = {policy: getattr(seen.model.definition, policy) for policy in POLICIES}
    with night_of(store, seen, controls, policies, restored) as night:
        outcome = night.assign()
        unseen = count_unseen(engine, outcome.dataset.source.relation, outcome.model.features)
        published, moves = night.publish(outcome, None)
        warnings = [*published.warnings, *_no_change(seen, restored)]
        warnings += [describe_unseen(unseen)] if unseen else []
        published = replace(published, warnings=tuple(warnings))
        result = RolledBack(**vars(published), restores=restored.number, **moves.counts())
        night.run_log.record_success(result, None, **moves.counts())
    return replace(result, seconds=time.perf_counter() - started)


def _previous(latest: Version) -> int:
    """The version before the latest. A rollback counts as the version that it restored."""
    entry = latest.entry
    while entry.restores:
        entry = latest.log[entry.restores - 1]
    if entry.version == 1:
        raise InputError(
            f"{latest.model.name} is at its first version, so there is none to go back to. "
            f"`kmeans-sql versions {latest.model.name}` lists those that --to can name."
        )
    return entry.version - 1


def _no_change(latest: Version, restored: Version) -> list[str]:
    """The warning for a version that is the same model as the latest, as after a frozen night."""
    if not (latest.has_fit_of(restored.model) and latest.model.labels == restored.model.labels):
        return []
    fitted_in = latest.entry.fitted_in
    other = f" To undo the last fit, give --to {fitted_in - 1}." if fitted_in > 1 else ""
    return [f"Version {restored.number} has the same centres and labels as the latest.{other}"]
