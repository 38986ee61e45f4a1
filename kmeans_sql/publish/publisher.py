"""Publishing a fit: compare, write, pass the gates, confirm, and store the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.source import Source
from kmeans_sql.model import Model, table_name
from kmeans_sql.publish.gates import Gates, key_needed, limits_moves
from kmeans_sql.publish.moves import Moves, compare, moves_key, next_moves, no_moves
from kmeans_sql.publish.outcome import Outcome, build_result, centroids
from kmeans_sql.publish.tables import Output, describe_withheld, plan_output, plan_outputs
from kmeans_sql.results import Result
from kmeans_sql.store.layout import Layout, features_on
from kmeans_sql.store.models import Store

OFFERS = "Rename it, or overwrite it with `refresh --replace`."


@dataclass
class Publisher:
    """Writes a model's tables. Nothing shows until the transaction commits."""

    store: Store
    outputs: dict[str, Output]
    outcome: Outcome
    #: The stored model, if its cluster numbers mean the same as those of the next.
    predecessor: Model | None
    #: None skips all of them.
    gates: Gates | None
    #: The tables written so far with their numbers of rows, and the grants that they were spared.
    _written: dict[Table, int] = field(default_factory=dict)
    _withheld: list[str] = field(default_factory=list)

    def publish(self, started: float) -> tuple[Result, Moves]:
        """Write the tables and the model, or raise and leave the transaction to undo that."""
        engine = self.store.engine
        outcome = self.outcome
        clusters = self.outputs["clusters"]
        layout = outcome.layout()
        role = outcome.context.limited_role
        moves = self._compare(layout)
        if self.gates and moves.key_lost:
            # A unique index on the table would refuse the rows first, and less clearly.
            self.gates.enforce(build_result(outcome, None, started), moves, role)
        engine.progress(f"Writing {clusters.table.name}")
        self._write(clusters, outcome.rows(), outcome.dataset.statistics.rows)
        result = build_result(outcome, clusters.table, started)
        if self.gates:
            self.gates.enforce(result, moves, role)
        if engine.is_replicated(clusters.table):
            self._prepare_subscribers(layout.key)
        self._write_moves(moves, layout.key)
        now = datetime.now(UTC)
        rows = centroids(engine.dialect, result, now)
        self._write(self.outputs["centroids"], rows, result.k, ["cluster_id"])
        model = replace(outcome.model, fitted_rows=result.rows)
        self.store.save(model, layout, now)
        # A trigger on one table can change another, so this comes after all writes.
        for table, count in self._written.items():
            engine.confirm_rows(table, count)
        tables = {
            role: str(output)
            for role, output in self.outputs.items()
            if output.ours or output.table in self._written
        }
        warnings = (*result.warnings, *describe_withheld(self._withheld))
        return replace(result, tables=tables, fitted=model, warnings=warnings), moves

    def _compare(self, layout: Layout) -> Moves:
        gated = self.gates is not None and limits_moves(self.outcome.model.definition)
        moves = Moves()
        if gated or "moves" in self.outputs or not layout.key:
            moves = compare(self.outcome, self._comparable(layout))
        if gated and moves.keyless and not moves.key_lost:
            raise key_needed(moves.obstacle)
        return moves

    def _comparable(self, layout: Layout) -> Output | None:
        """The clusters table, if it has the same key and the same numbers as the next."""
        published = self.outputs["clusters"]
        if self.predecessor and published.ours:
            earlier = self.store.layout(self.predecessor.name)
            if earlier.key_kinds() == layout.key_kinds():
                return published
        return None

    def _write(self, output: Output, select: str, rows: int, key: Sequence[str] = ()) -> None:
        clusters = self.outputs["clusters"]
        like = clusters.table if clusters.exists else None
        self._withheld += output.write(select, self.outcome.dataset.source, like)
        self._written[output.table] = rows
        if key:
            self.store.engine.identify_rows(output.table, key)

    def _write_moves(self, moves: Moves, key: Sequence[str]) -> None:
        output = self.outputs.get("moves")
        if output and (rows := next_moves(output, moves, self.outcome)):
            self._write(output, *rows, moves_key(key) if moves.changes else ())

    def _prepare_subscribers(self, key: Sequence[str]) -> None:
        """Give a replicated clusters table its key, and make the moves table with the first result.

        A table that appears later stops a subscriber until it is made there too.
        """
        store = self.store
        outcome = self.outcome
        clusters = self.outputs["clusters"]
        published = [outcome.columns()[column] for column in key]
        unique = outcome.dataset.has_unique_key
        store.engine.identify_rows(clusters.table, published if unique else ())
        if unique and "moves" not in self.outputs:
            name = table_name(clusters.model, "moves")
            source = outcome.dataset.source
            output = plan_output(store, clusters.model, "moves", name, source, replace=False)
            rows = no_moves(store.engine.dialect, store.engine.sql(clusters.table), key, published)
            self._write(output, rows, 0, moves_key(key))


@dataclass(frozen=True)
class Plan:
    """What a refresh will read and write, checked against the catalog. No row has been read."""

    store: Store
    model: Model
    source: Source
    layout: Layout
    outputs: dict[str, Output]

    @classmethod
    def of(cls, store: Store, model: Model, source: Source, overwrite: bool = False) -> Self:
        """Plan a refresh, or refuse a source or an output that has changed too much."""
        layout = store.layout(model.name)
        layout.context.check(store.engine, store.schema, model.definition)
        layout.check(source, model)
        outputs = plan_outputs(store, model.name, source, overwrite, bool(layout.key), OFFERS)
        model = replace(model, features=features_on(source, model), in_use=True)
        return cls(store, model, source, layout, outputs)


def find_source(engine: Engine, model: Model) -> Source:
    """Look up the rows that a model is fitted on."""
    definition = model.definition
    return Source.find(engine, definition.table, definition.query, definition.where)
