"""Writing only the rows that differ, so that triggers, foreign keys and the log see no others."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kmeans_sql import names
from kmeans_sql.backends.catalog import Column, Scratch
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.snapshot import refuse_faults
from kmeans_sql.publish.outcome import Outcome, Size, Sizes
from kmeans_sql.publish.scoring import SCORE_COLUMNS, score
from kmeans_sql.publish.tables import Output
from kmeans_sql.results import VersionEntry
from kmeans_sql.store.versions import Segments

#: Sums of the same rows in another order agree to this fraction.
SUM_ROUNDING = 1e-11
#: In this order, no unique index of the table sees a value twice.
KINDS = ("delete", "update", "insert")
SCORE_KINDS = dict(zip(SCORE_COLUMNS, ("number", "text", "number"), strict=True))
#: What a delta of the clusters table keeps of each row as it was.
EARLIER = {"from_cluster_id": "cluster_id", "from_distance": "distance"}
#: With the earlier values of more features, its rows could be too wide for a table.
MAX_REMEMBERED = 100


@dataclass(frozen=True)
class Delta:
    """The rows by which a table differs from its next state. See `delta/rows`."""

    output: Output
    relation: str
    key: Sequence[str]
    #: The table's other columns, by their aliases in the relation.
    values: Mapping[str, str]
    #: The number of rows of each kind of change that occurs.
    counts: Mapping[str, int]
    #: Whether rows with the same values were taken to have the same scores, without a look.
    trusting: bool = False
    #: The columns whose earlier values it has, by their aliases.
    earlier: Mapping[str, str] = field(default_factory=dict)

    @property
    def engine(self) -> Engine:
        """The engine that holds the table."""
        return self.output.store.engine

    @property
    def knows_features(self) -> bool:
        """Whether it has the earlier values of the features too."""
        return len(self.earlier) > len(EARLIER)

    def apply(self) -> bool:
        """Change the table. False if a statement touched other rows than it was meant to."""
        engine = self.engine
        table = self.output.table
        engine.refuse_cascades(table)
        engine.prepare_change(table)
        target = {"name": table.name, "table": engine.sql(table), "rows": engine.written(table)}
        shape = {"delta": self.relation, "keys": self.key, "values": self.values, **target}
        steps = {kind: [kind] for kind in KINDS}
        if engine.prefers_reinsertion(table):
            steps = {"delete": ["delete", "update"], "insert": ["insert", "update"]}
        for step, kinds in steps.items():
            if count := sum(self.counts.get(kind, 0) for kind in kinds):
                statement = engine.dialect.render("delta/apply", step=step, changes=kinds, **shape)
                if engine.write(statement)[0][0] != count:
                    return False
        return True

    def sides(self) -> tuple[str, str]:
        """The rows that it adds and those that it takes away, under the table's column names."""
        dialect = self.engine.dialect
        keys = dict(zip(names.numbered("key", len(self.key)), self.key, strict=True))

        def side(columns: Mapping[str, str], unless: str) -> str:
            select = dialect.select(
                {dialect.quote(name): alias for alias, name in {**keys, **columns}.items()},
                self.relation,
                where=[f"source.kind <> '{unless}'"],
            )
            return f"(\n{select}\n)"

        return side(self.values, "delete"), side(self.earlier, "insert")

    def changes(self) -> Scratch:
        """For the clusters table, a scratch table of `moves`."""
        keys = names.numbered("key", len(self.key))
        return self.engine.scratch(
            self.engine.dialect.render("delta/changes", delta=self.relation, keys=keys)
        )

    def sizes_after(self, before: Segments, rows: int) -> Sizes | None:
        """The sizes in the changed clusters table, if they are those `before` plus this delta.

        They are not if someone has edited the table, or a trigger has changed what was written.
        """
        engine = self.engine
        render = engine.dialect.render
        sizes: dict[int | None, Size] = {}
        written = render("delta/labelled_sizes", scored=engine.written(self.output.table))
        labels = [(None, None), *((i, segment.label) for i, segment in before.items())]
        for cluster_id, label, count, sse in engine.read(written):
            if self.trusting and (cluster_id, label) not in labels:
                return None
            sizes[cluster_id] = Size(count, count, sse or 0.0)
        balance = engine.read(render("delta/balance", delta=self.relation)) if self.counts else []
        for i, segment in before.items():
            own = [(count, sse or 0.0) for cluster_id, count, sse in balance if cluster_id == i]
            now = sizes.get(i, Size())
            if now.rows != segment.rows + sum(count for count, _ in own):
                return None
            # What was taken away is added to the other side, so that nothing cancels.
            gained = segment.sse + sum(max(sse, 0) for _, sse in own)
            lost = now.sse + sum(max(-sse, 0) for _, sse in own)
            if self.trusting and not math.isclose(gained, lost, rel_tol=100 * SUM_ROUNDING):
                return None
        return sizes if sum(size.rows for size in sizes.values()) == rows else None


def comparison(key: Sequence[str], kinds: Mapping[str, str]) -> dict[str, Any]:
    """The arguments of `delta/rows` for a table with these columns. The scores keep their names."""
    others = [name for name in kinds if name not in key]
    values = {
        name if name in SCORE_KINDS else f"value{i}": name for i, name in enumerate(others, 1)
    }
    return {"keys": key, "values": values, "kinds": kinds, "rounding": SUM_ROUNDING}


def centroid_kinds(columns: Iterable[Column]) -> dict[str, str]:
    """How the columns of the centroids table are compared. Its figures are sums."""
    counted = ("cluster_id", "row_count")
    return {
        c.name: "close" if c.kind == "number" and c.name not in counted else c.kind for c in columns
    }


def has_room(outcome: Outcome, published: Output) -> bool:
    """Whether the clusters table has the next result's columns, in types that hold its values."""
    engine = published.store.engine
    select, columns = _copied(outcome)
    present = {column.name: column for column in engine.table_columns(published.table)}
    if set(present) != {*(column.name for column in columns), *SCORE_COLUMNS}:
        return False
    return all(engine.can_hold(present[column.name], select, column) for column in columns)


def clusters_delta(
    outcome: Outcome, published: Output, last: VersionEntry, trusting: bool
) -> Delta:
    """The delta of the clusters table, which holds the rows of the `last` version.

    If it is `trusting`, those have this model's scores, so only the rows whose source columns
    have changed are scored.
    """
    select, columns = _copied(outcome)
    rows = last.fitted_rows + last.skipped_rows, outcome.dataset.rows
    key = outcome.published_key()
    kinds: dict[str, str] = {column.name: column.kind for column in columns}
    if not trusting:
        return _find(published, outcome.rows(), rows, key, kinds | SCORE_KINDS, EARLIER)
    # The drift gate is spared a scan of the source if it knows what the features were.
    features = [outcome.columns()[feature.column] for feature in outcome.model.features]
    remembered = features if len(features) <= MAX_REMEMBERED else []
    earlier = EARLIER | {f"from_value{i}": name for i, name in enumerate(remembered, 1)}
    return _scored(_find(published, select, rows, key, kinds, earlier), outcome)


def centroids_delta(published: Output, select: str, rows: int) -> Delta | None:
    """The delta of the centroids table, unless its columns change."""
    engine = published.store.engine
    columns = engine.columns(select)
    if set(columns) != set(engine.table_columns(published.table)):
        return None
    counts = engine.count(engine.written(published.table)), rows
    return _find(published, select, counts, ["cluster_id"], centroid_kinds(columns), {})


def _copied(outcome: Outcome) -> tuple[str, list[Column]]:
    """A query for the source columns of the clusters table, under their names there."""
    source = outcome.dataset.source
    dialect = outcome.dataset.engine.dialect
    renamed = outcome.columns().items()
    copied = {dialect.quote(there): f"source.{dialect.quote(name)}" for name, there in renamed}
    return (
        dialect.select(copied, source.relation),
        [replace(source.columns[name], name=there) for name, there in renamed],
    )


def _find(
    output: Output,
    select: str,
    rows: tuple[int, int],
    key: Sequence[str],
    kinds: Mapping[str, str],
    earlier: Mapping[str, str],
) -> Delta:
    """Compare a table with a query that has its columns. Both have so many `rows`."""
    engine = output.store.engine
    dialect = engine.dialect
    before = engine.written(output.table)
    shape = comparison(key, kinds)
    shape.update(before=before, after=f"(\n{select}\n)")

    def joined(join: str) -> Scratch:
        return engine.scratch_join(
            dialect.render("delta/rows", join=join, earlier=earlier, **shape)
        )

    relation = joined("LEFT" if dialect.slow_full_join else "FULL").sql
    counts: dict[str, int] = dict(engine.read(dialect.render("delta/counts", delta=relation)))
    if dialect.slow_full_join and rows[0] != rows[1] - counts.get("insert", 0):
        gone = joined("RIGHT")
        relation = f"(SELECT * FROM {relation} UNION ALL SELECT * FROM {gone.sql})"
        counts |= {"delete": gone.rows}
    return Delta(output, relation, key, shape["values"], counts, earlier=earlier)


def _scored(delta: Delta, outcome: Outcome) -> Delta:
    """A delta of source columns, with the scores of its rows."""
    engine = delta.engine
    renamed = outcome.columns()
    reader = replace(outcome.dataset.reader, complete=False)
    if outcome.fit is None and delta.counts:
        features = [replace(f, column=renamed[f.column]) for f in reader.features]
        arriving = replace(reader, relation=delta.sides()[0], features=features)
        refuse_faults(engine, arriving, outcome.model.definition)
    keys = dict(zip(names.numbered("key", len(delta.key)), delta.key, strict=True))
    aliases = {name: alias for alias, name in {**keys, **delta.values}.items()}
    features = [replace(f, column=aliases[renamed[f.column]]) for f in reader.features]
    carried = {name: name for name in (*aliases.values(), *delta.earlier, "kind")}
    rows = score(
        outcome.model, replace(reader, relation=delta.relation, features=features), carried
    )
    values = {**delta.values, **{name: name for name in SCORE_COLUMNS}}
    return replace(delta, relation=engine.scratch_join(rows).sql, values=values, trusting=True)
