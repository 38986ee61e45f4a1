"""The rows of a profile: the clusters table, with further columns from the source by key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from kmeans_sql import names
from kmeans_sql.backends.catalog import Column
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.publish.plan import find_source
from kmeans_sql.publish.scoring import SCORE_COLUMNS, output_columns
from kmeans_sql.publish.tables import Output
from kmeans_sql.rfm.orders import OrderTable
from kmeans_sql.store.models import Store
from kmeans_sql.store.versions import Version


@dataclass(frozen=True)
class Wanted:
    """The columns of --profile and --sum, and the source if the clusters table lacks any."""

    profile: tuple[str, ...]
    sums: tuple[str, ...]
    source: Source | None

    @classmethod
    def find(cls, store: Store, seen: Version, profile: Sequence[str], sums: Sequence[str]) -> Self:
        """Look the names up. Call this outside a transaction, since the source may be gone."""
        model = seen.model
        known = list(seen.layout.published)
        source = None
        if lacking := [name for name in (*profile, *sums) if not names.find(name, known)]:
            source = _source(store.engine, seen, lacking, sums)
            known += [name for name in source.columns if name not in known]
            source.spell(lacking)
            if not seen.layout.key or seen.entry.unique_key is False:
                raise InputError(
                    f"{model.name} has no unique key by which to find {lacking[0]} in {source}. "
                    f"Fit it again with --key, or with --keep {lacking[0]}."
                )

        def spelled(given: Sequence[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(names.match(name, known, "column") for name in given))

        return cls(spelled(profile), spelled(sums), source)


def _source(engine: Engine, seen: Version, lacking: Sequence[str], sums: Sequence[str]) -> Source:
    """The model's source. For a model of `rfm`, the `lacking` columns of its orders by customer."""
    if seen.model.orders is None:
        return find_source(engine, seen.model)
    orders = OrderTable.find(engine, seen.model.orders)
    summed = orders.source.spell(name for name in lacking if name in sums)
    day = engine.dialect.literal(seen.entry.as_of) if seen.entry.as_of_given else None
    columns = {name: name in summed for name in orders.source.spell(lacking)}
    return Source.find(engine, None, orders.attributes(columns, day))


@dataclass(frozen=True)
class Profiled:
    """Every row of the clusters table, with the wanted columns."""

    engine: Engine
    version: Version
    wanted: Wanted
    relation: str
    #: Each source column as the relation has it.
    columns: dict[str, Column]
    #: A column that is NULL where the source no longer has the row, if the source was read.
    marker: str | None

    @classmethod
    def of(cls, version: Version, clusters: Output, wanted: Wanted) -> Self:
        """Plan to read the rows, inside the transaction that holds the `clusters` table."""
        engine = clusters.store.engine
        layout = version.layout
        relation = engine.written(clusters.table)
        renamed = output_columns(layout.published)
        types = {column.name: column for column in engine.table_columns(clusters.table)}
        columns = {name: types[there] for name, there in renamed.items()}
        lacking = [name for name in (*wanted.profile, *wanted.sums) if name not in columns]
        source = wanted.source
        if source is None:
            return cls(engine, version, wanted, relation, columns, None)
        layout.context.check(engine, clusters.store.schema, version.model.definition)
        taken = [name.lower() for name in types]
        extras = names.beside(dict.fromkeys(lacking), taken)
        (marker,) = names.beside(["in_source"], [*taken, *map(str.lower, extras.values())]).values()
        joined = engine.dialect.render(
            "profile/joined",
            scored=relation,
            source=f"({source.select(engine, [*source.spell(layout.key), *extras])})",
            own=[*renamed.values(), *SCORE_COLUMNS],
            keys={source.column(name).name: renamed[name] for name in layout.key},
            extras=extras,
            marker=marker,
        )
        for name, there in extras.items():
            columns[name] = Column(there, source.columns[name].type, source.columns[name].kind)
        return cls(engine, version, wanted, f"(\n{joined}\n)", columns, marker)
