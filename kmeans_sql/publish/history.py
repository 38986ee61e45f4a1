"""Writing MODEL_CLUSTER_HISTORY: every move, arrival and departure, with its version and date."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kmeans_sql.backends.catalog import Column, Scratch
from kmeans_sql.backends.engine import Engine, altered_error
from kmeans_sql.publish.moves import MOVE_COLUMNS, moves_key, moves_rows, stamp_sql
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.tables import OLD_HISTORY, Output, history_name, plan_output
from kmeans_sql.results import VersionEntry
from kmeans_sql.store.versions import Version, first_kept_day


def history_floor(latest: Version, has_table: bool) -> int:
    """The earliest version to which the history leads back, given that it may have been dropped."""
    return max(latest.entry.history_from, 0 if has_table else latest.last_result.version)


@dataclass(frozen=True)
class History:
    """Takes the history from one version to the next, in the transaction that publishes."""

    output: Output
    outcome: Outcome
    previous: Version
    entry: VersionEntry
    #: Gives a table the rows of a query, and the rights of the clusters table if it is new.
    write: Callable[[Output, str], None]

    @property
    def engine(self) -> Engine:
        """The engine that holds the table."""
        return self.output.store.engine

    def record(self, changes: Scratch | None, no_rows: str) -> int:
        """Add the `changes`, if they are known, and prune. Returns the next `history_from`.

        `no_rows` is a query with the table's columns under today's key.
        """
        key = self.outcome.dataset.key.columns
        ours = self.output.ours
        columns = self._columns() if ours and key else {}
        if ours and key and not self._has_todays_key(columns):
            self._set_aside(no_rows)
            columns = self._columns()
        if changes:
            stamp = stamp_sql(self.engine.dialect, self.entry)
            rows = moves_rows(self.engine.dialect, changes.sql, key, stamp)
            if not ours:
                self.write(self.output, rows)
            elif changes.rows:
                self._append(rows, changes.rows, columns)
            self.engine.identify_rows(self.output.table, [*moves_key(key), "version"])
        floor = history_floor(self.previous, ours) if changes else self.entry.version
        return max(floor, self._prune() if ours else 0)

    def _columns(self) -> dict[str, Column]:
        select = f"SELECT * FROM {self.engine.written(self.output.table)} AS history"
        return {column.name: column for column in self.engine.columns(select)}

    def _todays_key(self) -> list[Column]:
        dataset = self.outcome.dataset
        pairs = zip(dataset.key.columns, moves_key(dataset.key.columns), strict=True)
        return [replace(dataset.source.columns[name], name=there) for name, there in pairs]

    def _has_todays_key(self, columns: dict[str, Column]) -> bool:
        held = {name: c.kind for name, c in columns.items() if name not in MOVE_COLUMNS}
        return held == {column.name: column.kind for column in self._todays_key()}

    def _set_aside(self, no_rows: str) -> None:
        """Move the rows of an earlier key to a table of their own, and begin anew."""
        output = self.output
        relation = self.engine.written(output.table)
        if self.engine.count(relation):
            name = history_name(self.engine.dialect, output.model, f"_to_{self.previous.number}")
            place = output.store, output.model, OLD_HISTORY, name
            old = plan_output(*place, source=None, replace=False, offers="Rename it.")
            self.write(old, f"SELECT * FROM {relation} AS history")
        self.write(output, no_rows)

    def _append(self, rows: str, count: int, columns: dict[str, Column]) -> None:
        engine = self.engine
        table = self.output.table
        key = self._todays_key()
        listed = [*(column.name for column in key), *MOVE_COLUMNS]
        if all(engine.can_hold(columns[column.name], rows, column) for column in key):
            if engine.append_rows(table, listed, rows) == count:
                return
        else:
            # A key has outgrown its type. Only replacing the rows changes that on every engine.
            kept = f"SELECT {', '.join(map(engine.dialect.quote, listed))} FROM "
            whole = engine.scratch(f"{kept}{engine.written(table)} AS history\nUNION ALL\n{rows}")
            self.write(self.output, kept + whole.sql)
        tonight = (
            f"SELECT version FROM {engine.written(table)} WHERE version = {self.entry.version}"
        )
        if engine.count(f"({tonight})") != count:
            raise altered_error(table, "does not hold the rows that were added to it")

    def _prune(self) -> int:
        """Delete what --history-days no longer keeps, and return the last version that went."""
        day = first_kept_day(self.entry.as_of, self.outcome.model.definition.history_days)
        old = [entry.version for entry in self.previous.log if day and entry.as_of < day]
        if old:
            self.engine.delete_where(self.output.table, f"version <= {old[-1]}")
        return max(old, default=0)
