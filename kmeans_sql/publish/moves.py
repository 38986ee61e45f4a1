"""Who moved, who is new and who is gone, between the published rows and the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypedDict

from kmeans_sql import names
from kmeans_sql.backends.catalog import Scratch
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import Engine
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.scoring import key_among_scores
from kmeans_sql.publish.tables import Output
from kmeans_sql.results import VersionEntry
from kmeans_sql.store.versions import Segments, Version

#: What the tables of moves and of the history hold besides the key.
MOVE_COLUMNS = ("from_cluster_id", "to_cluster_id", "version", "as_of")
#: How many keys went from one cluster to another. None is no cluster.
Flows = Mapping[tuple[int | None, int | None], int]


class Counts(TypedDict):
    """The keys that changed cluster, got one and lost theirs."""

    moved_rows: int | None
    new_rows: int | None
    gone_rows: int | None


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
    #: A scratch table of `moves`. Where the clusters have other numbers, only the history gets it.
    changes: Scratch | None = None
    flows: Flows = field(default_factory=dict)

    @classmethod
    def of(cls, engine: Engine, changes: Scratch, renumbered: bool) -> Self:
        """Count a table of `moves`."""
        flows = read_flows(engine, changes.sql) if changes.rows else {}
        if renumbered:
            return cls(obstacle="the clusters have other numbers", changes=changes, flows=flows)
        new = sum(count for (origin, _), count in flows.items() if origin is None)
        gone = sum(count for (_, destination), count in flows.items() if destination is None)
        return cls(changes.rows - new - gone, new, gone, changes=changes, flows=flows)

    def counts(self) -> Counts:
        """The numbers of moved, new and gone rows, by name."""
        return Counts(moved_rows=self.moved_rows, new_rows=self.new_rows, gone_rows=self.gone_rows)


def read_flows(engine: Engine, moves: str) -> Flows:
    """Count a relation of moves."""
    rows = engine.read(engine.dialect.render("flows", moves=moves))
    return {(origin, destination): count for origin, destination, count in rows}


def sizes_after(before: Segments, flows: Flows) -> dict[int, int]:
    """The rows of each cluster that has any, once these flows have taken place."""
    sizes = {i: segment.rows for i, segment in before.items()}
    for (origin, destination), count in flows.items():
        if origin:
            sizes[origin] = sizes.get(origin, 0) - count
        if destination:
            sizes[destination] = sizes.get(destination, 0) + count
    return {i: rows for i, rows in sizes.items() if rows}


def obstacle(outcome: Outcome, comparable: bool) -> Moves | None:
    """Why no moves can be found, if so. The published rows are `comparable` under a unique key."""
    dataset = outcome.dataset
    key = dataset.key.columns
    if not key:
        return Moves(obstacle=f"{dataset.source} has no key", keyless=True)
    if not dataset.has_unique_key:
        reason = f"the key {', '.join(key)} is NULL or repeated"
        return Moves(obstacle=reason, keyless=True, key_lost=comparable)
    if not comparable:
        return Moves(obstacle="there are no earlier clusters with a unique key to compare with")
    return None


def has_unique_key(published: Output, version: Version) -> bool:
    """Whether the rows of a version's clusters table have a unique key. Its entry often tells."""
    key = key_among_scores(version.layout)
    if not key or version.entry.unique_key is not None:
        return bool(key and version.entry.unique_key)
    engine = published.store.engine
    relation = engine.written(published.table)
    columns = engine.columns(f"SELECT * FROM {relation} AS published")
    return engine.is_unique(relation, [column for column in columns if column.name in key])


def find_changes(outcome: Outcome, published: Output) -> Scratch:
    """Score the next rows, and keep the keys whose cluster differs from the published one."""
    dataset = outcome.dataset
    engine = dataset.engine
    key = dataset.key.columns
    columns = {column: outcome.columns()[column] for column in key}
    before = engine.written(published.table)
    keys = [*map(engine.dialect.quote, columns.values())]
    select = engine.dialect.render(
        "packed_moves" if _packs(outcome, before, keys[0]) else "moves",
        before=before,
        after=f"({outcome.rows(columns)})",
        keys=keys,
        type=dataset.source.columns[key[0]].type,
    )
    return engine.scratch_join(select)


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
    return bool((max(ends) - min(ends)) / 64 * outcome.model.k < dataset.rows / 4)


def moves_key(key: Sequence[str]) -> list[str]:
    """The names of the key's columns in the tables of moves and of the history."""
    return list(names.beside(key, MOVE_COLUMNS).values())


def stamp_sql(dialect: Dialect, entry: VersionEntry) -> tuple[str, str]:
    """A version's number and date, as SQL."""
    return f"CAST({entry.version} AS INTEGER)", dialect.literal(entry.as_of)


def moves_rows(dialect: Dialect, changes: str, key: Sequence[str], stamp: Sequence[str]) -> str:
    """A query for the rows of the moves table, from a table of `moves` and a `stamp_sql`."""
    shown = [*moves_key(key), *MOVE_COLUMNS]
    stored = [*names.numbered("key", len(key)), *MOVE_COLUMNS[:2], *stamp]
    columns = dict(zip(map(dialect.quote, shown), stored, strict=True))
    return dialect.select(columns, changes)


def no_moves(
    dialect: Dialect, clusters: str, key: Sequence[str], names_there: Sequence[str]
) -> str:
    """A query for no rows, with the columns of the moves table that goes with a clusters table."""
    none = f"(SELECT * FROM {clusters} WHERE 1 = 0)"
    keys = [*map(dialect.quote, names_there)]
    empty = dialect.render("moves", before=none, after=none, keys=keys)
    stamp = "CAST(NULL AS INTEGER)", "CAST(NULL AS DATE)"
    return moves_rows(dialect, f"(\n{empty}\n)", key, stamp)
