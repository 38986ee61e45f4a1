"""Publishing a result: compare, write, pass the gates, confirm, and store the next version."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kmeans_sql.backends.catalog import Table
from kmeans_sql.model import table_name
from kmeans_sql.publish.compare import Comparison
from kmeans_sql.publish.delta import SUM_ROUNDING, Delta, centroids_delta
from kmeans_sql.publish.gates import Gates, limits_moves
from kmeans_sql.publish.history import History
from kmeans_sql.publish.moves import (
    Moves,
    moves_key,
    moves_rows,
    no_moves,
    sizes_after,
    stamp_sql,
)
from kmeans_sql.publish.outcome import Outcome, Sizes, build_result, centroids, confirmed_sizes
from kmeans_sql.publish.tables import Output, describe_withheld, plan_output
from kmeans_sql.results import Result, VersionEntry
from kmeans_sql.store.models import Store
from kmeans_sql.store.versions import Segment, Stamp, Version


@dataclass
class Publisher:
    """Writes a model's tables and its next version. Nothing shows until the transaction commits."""

    store: Store
    outputs: dict[str, Output]
    outcome: Outcome
    stamp: Stamp
    #: The latest version, and the one whose cluster numbers the next one has.
    previous: Version | None
    basis: Version | None
    #: None skips all of them.
    gates: Gates | None
    #: The tables written so far with any number of rows to confirm, and the grants withheld.
    _written: dict[Table, int | None] = field(default_factory=dict)
    _withheld: list[str] = field(default_factory=list)

    def publish(self, started: float) -> tuple[Result, Moves]:
        """Write the tables and the version, or raise and leave the transaction to undo that."""
        engine = self.store.engine
        outcome = self.outcome
        role = outcome.context.limited_role
        comparison = self._comparison()
        moves, delta = comparison.run()
        gates = self.gates and self.gates.measured(self.outputs["clusters"], outcome, delta)
        if gates and moves.key_lost:
            # A unique index on the table would refuse the rows first, and less clearly.
            gates.enforce(build_result(outcome, None, started), moves, role)
        engine.progress(f"Writing {self.outputs['clusters'].table.name}")
        result = build_result(outcome, self._steady(self._write_clusters(moves, delta)), started)
        if gates:
            gates.enforce(result, moves, role)
        entry = self._entry(result, moves)
        self._write_moves(moves, entry)
        if self.previous:
            history = History(self.outputs["history"], outcome, self.previous, entry, self._write)
            entry = replace(entry, history_from=history.record(moves.changes, self._no_moves()))
        if engine.is_replicated(self.outputs["clusters"].table):
            self._prepare_subscribers()
        version = Version(
            (*(self.previous.log if self.previous else ()), entry),
            replace(outcome.model, fitted_rows=result.rows),
            outcome.layout(),
            {c.id: Segment(c.label, c.size, c.sse) for c in result.clusters},
        )
        rows = centroids(engine.dialect, result, version.fitted_at)
        self._write_centroids(rows, comparison.in_place(self.outputs["centroids"]))
        self.store.save(version)
        self._confirm_rows()
        return self._completed(result, version), moves

    def _confirm_rows(self) -> None:
        """Count the tables after all writes, since a trigger on one can change another."""
        engine = self.store.engine
        present = [output.table for output in self.outputs.values() if output.ours]
        if engine.has_triggers([*self._written, *present]):
            for table, count in self._written.items():
                if count is not None:
                    engine.confirm_rows(table, count)

    def _comparison(self) -> Comparison:
        numberings = {v and v.entry.numbered_in for v in (self.previous, self.basis)}
        gated = self.gates is not None and limits_moves(self.outcome.model.definition)
        return Comparison(self.outputs, self.outcome, self.previous, len(numberings) > 1, gated)

    def _completed(self, result: Result, version: Version) -> Result:
        tables = {
            role: str(output)
            for role, output in self.outputs.items()
            if output.ours or output.table in self._written
        }
        return replace(
            result,
            tables=tables,
            fitted=version.model,
            warnings=(*result.warnings, *describe_withheld(self._withheld)),
            version=version.number,
            as_of=version.entry.as_of,
        )

    def _entry(self, result: Result, moves: Moves) -> VersionEntry:
        """The next version's entry. Its history begins with it, unless the history says more."""
        number = self.previous.number + 1 if self.previous else 1
        basis = self.basis
        same_fit = basis is not None and basis.has_fit_of(self.outcome.model)
        compared = moves.changes or moves.obstacle
        return VersionEntry(
            **self.stamp.fields(number),
            fitted_rows=result.rows,
            skipped_rows=result.skipped_rows,
            fitted_in=basis.entry.fitted_in if basis and same_fit else number,
            numbered_in=basis.entry.numbered_in if basis else number,
            history_from=number,
            unique_key=not moves.keyless if compared else self.outcome.dataset.key.unique,
        )

    def _write_clusters(self, moves: Moves, delta: Delta | None) -> Sizes:
        outcome = self.outcome
        rows = outcome.dataset.rows
        clusters = self.outputs["clusters"]
        before = self.previous.segments if self.previous else {}
        written = delta.sizes_after(before, rows) if delta and delta.apply() else None
        if not written:
            self._write(clusters, outcome.rows())
        self._written[clusters.table] = rows
        expected = None
        if moves.changes:
            sizes = sizes_after(before, moves.flows)
            expected = [sizes.get(i, 0) for i in outcome.model.ids]
        return confirmed_sizes(outcome, clusters.table, written, expected)

    def _steady(self, sizes: Sizes) -> Sizes:
        """The sizes with each SSE as it was, where it differs only by the order of its sum."""
        steady = dict(sizes)
        for i, segment in self.basis.segments.items() if self.basis else ():
            if i in sizes and math.isclose(sizes[i].sse, segment.sse, rel_tol=SUM_ROUNDING):
                steady[i] = sizes[i]._replace(sse=segment.sse)
        return steady

    def _write_centroids(self, select: str, in_place: bool) -> None:
        output = self.outputs["centroids"]
        k = self.outcome.model.k
        delta = centroids_delta(output, select, k) if in_place else None
        if not (delta and delta.apply()):
            self._write(output, select)
        self._confirm(output, k, ["cluster_id"])

    def _write_moves(self, moves: Moves, entry: VersionEntry) -> None:
        """With no moves the last list stays, so that a retry does not erase it.

        Where they are not known it is emptied, so that no reader takes it for this run's.
        """
        engine = self.store.engine
        output = self.outputs.get("moves")
        key = self.outcome.dataset.key.columns
        changes = None if moves.obstacle else moves.changes
        if output and changes and (changes.rows or not output.ours):
            stamp = stamp_sql(engine.dialect, entry)
            self._write(output, moves_rows(engine.dialect, changes.sql, key, stamp))
            self._confirm(output, changes.rows, moves_key(key))
        elif output and output.ours and not changes:
            own = f"SELECT * FROM {engine.written(output.table)} AS moves WHERE 1 = 0"
            self._write(output, self._no_moves() or f"SELECT * FROM {engine.scratch(own).sql}")
            self._confirm(output, 0, ())

    def _no_moves(self) -> str:
        """A query for no rows, with the columns of the moves under today's key if there is one."""
        engine = self.store.engine
        key = self.outcome.dataset.key.columns
        clusters = engine.written(self.outputs["clusters"].table)
        return no_moves(engine.dialect, clusters, key, self.outcome.published_key()) if key else ""

    def _prepare_subscribers(self) -> None:
        """Give a replicated clusters table its key, and make the others with the first result.

        A table that appears later stops a subscriber until it is made there too.
        """
        store = self.store
        dataset = self.outcome.dataset
        clusters = self.outputs["clusters"]
        unique = dataset.has_unique_key
        store.engine.identify_rows(clusters.table, self.outcome.published_key() if unique else ())
        key = moves_key(dataset.key.columns)
        if unique and "moves" not in self.outputs:
            name = table_name(clusters.model, "moves")
            output = plan_output(
                store, clusters.model, "moves", name, dataset.source, replace=False
            )
            self._write(output, self._no_moves())
            self._confirm(output, 0, key)
        history = self.outputs["history"]
        if unique and not history.ours and history.table not in self._written:
            self._write(history, self._no_moves())
            self._confirm(history, 0, [*key, "version"])

    def _write(self, output: Output, select: str) -> None:
        clusters = self.outputs["clusters"]
        like = clusters.table if clusters.exists else None
        self._withheld += output.write(select, self.outcome.dataset.source, like)
        self._written[output.table] = None

    def _confirm(self, output: Output, rows: int, key: Sequence[str]) -> None:
        """Note how many rows a table must hold at the end, and let subscribers find each."""
        self._written[output.table] = rows
        if key:
            self.store.engine.identify_rows(output.table, key)
