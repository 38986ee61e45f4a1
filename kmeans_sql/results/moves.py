"""Who moved, who is new and who is gone, between the published rows and the next."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_sql import names
from kmeans_sql.engines.base import Engine
from kmeans_sql.results.history import last_success
from kmeans_sql.results.outputs import Output
from kmeans_sql.results.publish import Outcome
from kmeans_sql.sql.dialect import Dialect

COUNTS = ("moved_rows", "new_rows", "gone_rows")
MOVE_COLUMNS = ("from_cluster_id", "to_cluster_id")


@dataclass(frozen=True)
class Moves:
    """The counts are None where the rows cannot be compared, and `obstacle` says why."""

    moved_rows: int | None = None
    new_rows: int | None = None
    gone_rows: int | None = None
    obstacle: str = ""
    #: Whether the next rows have no unique key, and whether the published ones had.
    keyless: bool = False
    key_lost: bool = False
    #: A scratch table of `moves.sql`.
    changes: str | None = None

    def counts(self) -> dict[str, int | None]:
        return {name: getattr(self, name) for name in COUNTS}


def compare(outcome: Outcome, published: Output | None) -> Moves:
    """Call this before `published` is replaced. It is None if its rows are not comparable."""
    dataset = outcome.dataset
    engine, source, key = dataset.engine, dataset.source, dataset.key.columns
    if not key:
        return Moves(obstacle=f"{source} has no key", keyless=True)
    engine.progress("Comparing with the earlier clusters")
    comparable = published is not None and _had_unique_key(published, outcome)
    if not (dataset.key.unique or engine.is_unique(source.relation, [*map(source.column, key)])):
        obstacle = f"the key {', '.join(key)} is NULL or repeated"
        return Moves(obstacle=obstacle, keyless=True, key_lost=comparable)
    if published is None or not comparable:
        return Moves(obstacle="there are no earlier clusters with a unique key to compare with")
    columns = {column: outcome.columns()[column] for column in key}
    before, keys = engine.written(published.table), [*map(engine.dialect.quote, columns.values())]
    select = engine.dialect.render(
        "packed_moves" if _packs(outcome, before, keys[0]) else "moves",
        before=before,
        after=f"({outcome.rows(columns)})",
        keys=keys,
        type=source.columns[key[0]].type,
    )
    changes = engine.scratch(select).sql
    ((moved, new, gone),) = engine.query(engine.dialect.render("move_counts", changes=changes))
    return Moves(moved, new, gone, changes=changes)


def _packs(outcome: Outcome, before: str, published_key: str) -> bool:
    """Whether the key is one integer, so dense that a word of 64 holds several of a cluster."""
    dataset, engine = outcome.dataset, outcome.dataset.engine
    key, *others = map(dataset.source.column, dataset.key.columns)
    if others or key.kind != "number" or not engine.dialect.packs_keys:
        return False
    sides = {before: published_key, dataset.source.relation: engine.dialect.quote(key.name)}
    ends = [
        end
        for relation, name in sides.items()
        for end in engine.query(f"SELECT MIN({name}), MAX({name}) FROM {relation} AS side")[0]
    ]
    if any(type(end) is not int for end in ends):
        return False
    return bool((max(ends) - min(ends)) / 64 * outcome.model.k < dataset.census.rows / 4)


def _had_unique_key(published: Output, outcome: Outcome) -> bool:
    """The last run has often shown it already, by counting moves or by finding the key itself."""
    store, engine = published.store, published.store.engine
    last, stored = last_success(store, published.model), store.load(published.model)
    if last and stored:
        found_key = last.command == "run" and not stored.definition.key
        if found_key or last.moved_rows is not None:
            return True
    key = [outcome.columns()[column] for column in outcome.dataset.key.columns]
    rows = f"SELECT * FROM {engine.written(published.table)} AS published"
    columns = [column for column in engine.columns(rows) if column.name in key]
    return engine.is_unique(engine.written(published.table), columns)


def write_moves(output: Output, moves: Moves, outcome: Outcome) -> bool:
    """List the moves, and tell whether the table exists. With none, the last list stays."""
    engine, key = outcome.dataset.engine, outcome.dataset.key.columns
    if moves.changes:
        if any(moves.counts().values()) or not output.ours:
            output.write(moves_rows(engine.dialect, moves.changes, key))
    elif output.ours:
        _empty(engine, output)
    return bool(moves.changes) or output.ours


def moves_rows(dialect: Dialect, changes: str, key: Sequence[str]) -> str:
    """A query for the rows of the moves table, from a table of `moves.sql`."""
    shown = [*names.beside(key, MOVE_COLUMNS).values(), *MOVE_COLUMNS]
    stored = [*names.numbered("key", len(key)), *MOVE_COLUMNS]
    columns = dict(zip(map(dialect.quote, shown), stored, strict=True))
    return dialect.render("select", columns=columns, relation=changes, where=(), fenced=False)


def _empty(engine: Engine, output: Output) -> None:
    """An earlier list would pass for tonight's."""
    nothing = engine.scratch(f"SELECT * FROM {engine.written(output.table)} AS moves WHERE 1 = 0")
    output.write(f"SELECT * FROM {nothing.sql} AS moves")
