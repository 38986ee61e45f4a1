"""What `refresh` and `rollback` share: holding a stored model, to publish it on today's rows."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from kmeans_sql.backends.catalog import find_table
from kmeans_sql.commands.controls import Controls
from kmeans_sql.data.dataset import Dataset, Renewal, prepare
from kmeans_sql.data.snapshot import take_snapshot
from kmeans_sql.data.source import Key, Source
from kmeans_sql.history.published import changed_error
from kmeans_sql.options import Definition
from kmeans_sql.publish.gates import Gates
from kmeans_sql.publish.moves import Moves
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.plan import Plan
from kmeans_sql.publish.publisher import Publisher
from kmeans_sql.results import Result
from kmeans_sql.rfm.orders import customers_on
from kmeans_sql.store.layout import Context
from kmeans_sql.store.models import Store
from kmeans_sql.store.runs import LoggedRun, logged_run
from kmeans_sql.store.versions import Stamp, Version


@dataclass(frozen=True)
class Night:
    """One run on a stored model, inside its transaction."""

    run_log: LoggedRun
    stamp: Stamp
    #: The latest version, and the one that is published anew.
    latest: Version
    basis: Version
    plan: Plan
    context: Context
    started: float

    def read(self, renew: Renewal) -> Dataset:
        """Today's rows, ready for a fit."""
        plan = self.plan
        model = plan.model
        engine = plan.store.engine
        dataset = prepare(engine, plan.source, self._keyed(), model.k, model.features, renew)
        return dataset if plan.layout.key else replace(dataset, key=Key())

    def assign(self) -> Outcome:
        """Today's rows with the stored centres and scaling."""
        plan = self.plan
        model = plan.model
        rows = take_snapshot(plan.store.engine, plan.source, self._keyed(), model.features, model.k)
        if not plan.layout.key:
            rows = replace(rows, key=Key())
        return Outcome(rows, model, None, context=self.context)

    def _keyed(self) -> Definition:
        # The key is not looked for again: a bad load must not take it out of the clusters table.
        return replace(self.plan.model.definition, key=self.plan.layout.key)

    def publish(self, outcome: Outcome, gates: Gates | None) -> tuple[Result, Moves]:
        """Publish an outcome as the next version."""
        plan = self.plan
        versions = self.latest, self.basis
        publisher = Publisher(plan.store, plan.outputs, outcome, self.stamp, *versions, gates)
        return publisher.publish(self.started)


@contextmanager
def night_of(
    store: Store,
    seen: Version,
    controls: Controls,
    policies: Mapping[str, Any],
    restored: Version | None = None,
) -> Iterator[Night]:
    """Record a run and hold the model that was `seen`, whose definition the `policies` join."""
    started = time.perf_counter()
    engine = store.engine
    name = seen.model.name
    own = (restored or seen).model.definition
    command = "rollback" if restored else "refresh"
    with logged_run(store, name, command) as run_log:
        table = find_table(engine, own.table) if own.table else None
        with run_log.transaction(None if own.where else table):
            latest = store.claim(name)
            if (
                latest is None
                or latest.model.definition != seen.model.definition
                or (restored and latest.number != seen.number)
            ):
                raise changed_error(name)
            basis = restored or latest
            stamp = Stamp.after(latest, command, run_log.run_id, controls.as_of)
            stamp = replace(stamp, restores=restored.number if restored else None)
            engine.use_settings(basis.layout.context.settings)
            if basis.model.orders and controls.as_of:
                source = customers_on(engine, basis.model.orders, controls.as_of)
            else:
                source = Source.find(engine, table, own.query, own.where)
            plan = Plan.of(store, basis, source, controls.replace)
            plan = replace(plan, model=replace(plan.model, definition=replace(own, **policies)))
            context = Context.of(engine, store.schema, source, own)
            yield Night(run_log, stamp, latest, basis, plan, context, started)
