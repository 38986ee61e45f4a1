"""Who moved, who is new and who is gone, between the published rows and the next."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_sql import names
from kmeans_sql.backends.catalog import Scratch
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.tables import Output
from kmeans_sql.store.runs import last_success

COUNTS = ("moved_rows", "new_rows", "gone_rows")
MOVE_COLUMNS = ("from_cluster_id", "to_cluster_id")


@dataclass(frozen=True)
class Moves:
    """Who changed cluster. Counts are None where rows cannot be compared: see `obstacle`."""

    moved_rows: int | None = None
    new_rows: int | None = None
    gone_rows: int | None = None
    obstacle: str = ""
    #: Whether the next rows have no unique key, and whether the published ones had.
    keyless: bool = False
    key_lost: bool = False
    #: A scratch table of `moves`.
    changes: Scratch | None = None

    def counts(self) -> dict[str, int | None]:
        """The numbers of moved, new and gone rows, by name."""
        return {name: getattr(self, name) for name in COUNTS}


def compare(outcome: Outcome, published: Output | None) -> Moves:
    """Find who moved, before `published` is replaced. That is None if it is not comparable."""
    dataset = outcome.dataset
    engine = dataset.engine
    source = dataset.source
    key = dataset.key.columns
    if not key:
        return Moves(obstacle=f"{source} has no key", keyless=True)
    engine.progress("Comparing with the earlier clusters")
    comparable = published is not None and _had_unique_key(published, outcome)
    if not dataset.has_unique_key:
        obstacle = f"the key {', '.join(key)} is NULL or repeated"
        return Moves(obstacle=obstacle, keyless=True, key_lost=comparable)
    if published is None or not comparable:
        return Moves(obstacle="there are no earlier clusters with a unique key to compare with")
    columns = {column: outcome.columns()[column] for column in key}
    before = engine.written(published.table)
    keys = [*map(engine.dialect.quote, columns.values())]
    select = engine.dialect.render(
        "packed_moves" if _packs(outcome, before, keys[0]) else "moves",
        before=before,
        after=f"({outcome.rows(columns)})",
        keys=keys,
        type=source.columns[key[0]].type,
    )
    changes = engine.scratch(select)
    ((moved, new, gone),) = engine.read(engine.dialect.render("move_counts", changes=changes.sql))
    return Moves(moved, new, gone, changes=changes)


def _packs(outcome: Outcome, before: str, published_key: str) -> bool:
    """Whether the key is one integer, so dense that a word of 64 holds several of a cluster."""
    dataset = outcome.dataset
    engine = outcome.dataset.engine
    key, *others = map(dataset.source.column, dataset.key.columns)
    if others or key.kind != "number" or not engine.dialect.packs_keys:
        return False
    sides = {before: published_key, dataset.source.relation: engine.dialect.quote(key.name)}
    ends = [
        end
        for relation, name in sides.items()
        for end in engine.read(f"SELECT MIN({name}), MAX({name}) FROM {relation} AS side")[0]
    ]
    if any(type(end) is not int for end in ends):
        return False
    return bool((max(ends) - min(ends)) / 64 * outcome.model.k < dataset.statistics.rows / 4)


def _had_unique_key(published: Output, outcome: Outcome) -> bool:
    """Whether the published rows have a unique key. The last run has often shown that."""
    store = published.store
    engine = published.store.engine
    last = last_success(store, published.model)
    stored = store.load(published.model)
    if last and stored:
        found_key = last.command == "run" and not stored.definition.key
        if found_key or last.moved_rows is not None:
            return True
    key = [outcome.columns()[column] for column in outcome.dataset.key.columns]
    rows = f"SELECT * FROM {engine.written(published.table)} AS published"
    columns = [column for column in engine.columns(rows) if column.name in key]
    return engine.is_unique(engine.written(published.table), columns)


def next_moves(output: Output, moves: Moves, outcome: Outcome) -> tuple[str, int] | None:
    """A query for the next rows of the moves table, and their number. None leaves it as it is.

    With no moves the last list stays, so that a retry does not erase it. Where the moves are not
    known the table is emptied, so that no reader takes an old list for this run's.
    """
    engine = outcome.dataset.engine
    key = outcome.dataset.key.columns
    if moves.changes and (moves.changes.rows or not output.ours):
        return moves_rows(engine.dialect, moves.changes.sql, key), moves.changes.rows
    if output.ours and not moves.changes:
        none = engine.scratch(f"SELECT * FROM {engine.written(output.table)} AS moves WHERE 1 = 0")
        return f"SELECT * FROM {none.sql} AS moves", 0
    return None


def no_moves(
    dialect: Dialect, clusters: str, key: Sequence[str], names_there: Sequence[str]
) -> str:
    """A query for no rows, with the columns of the moves table that goes with a clusters table."""
    none = f"(SELECT * FROM {clusters} WHERE 1 = 0)"
    keys = [*map(dialect.quote, names_there)]
    empty = dialect.render("moves", before=none, after=none, keys=keys)
    return moves_rows(dialect, f"(\n{empty}\n)", key)


def moves_key(key: Sequence[str]) -> list[str]:
    """The names of the key's columns in the moves table."""
    return list(names.beside(key, MOVE_COLUMNS).values())


def moves_rows(dialect: Dialect, changes: str, key: Sequence[str]) -> str:
    """A query for the rows of the moves table, from a table of `moves`."""
    shown = [*moves_key(key), *MOVE_COLUMNS]
    stored = [*names.numbered("key", len(key)), *MOVE_COLUMNS]
    columns = dict(zip(map(dialect.quote, shown), stored, strict=True))
    return dialect.render("select", columns=columns, relation=changes, where=(), fenced=False)
