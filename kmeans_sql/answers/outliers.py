"""The most unusual rows: those farthest from the centre of every sizeable cluster.

A far row can take a cluster for itself, and is then at its centre. So small clusters do not count.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Self

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.points import Reader
from kmeans_sql.model import Model
from kmeans_sql.publish.outcome import Sizes
from kmeans_sql.publish.scoring import score
from kmeans_sql.results import Outlier

#: A cluster is small if it has one row, or less than this share of the average cluster's.
SMALL = 0.05
OUTLIER_COLUMNS = ("cluster_id", "cluster_label", "score", "column_name")


@dataclass(frozen=True)
class Yardstick:
    """What is usual for a model: its sizeable clusters, and the distance of their rows."""

    model: Model
    sizeable: tuple[int, ...]
    #: The root of the mean squared distance to the centre, or 1 if that is 0.
    usual: float

    @classmethod
    def of(cls, model: Model, sizes: Sizes) -> Self:
        """From the sizes of the clusters that the model published."""
        held = {i: sizes[i] for i in model.ids if i in sizes}
        least = max(2, SMALL * sum(size.rows for size in held.values()) / model.k)
        sizeable = {i: size for i, size in held.items() if size.rows >= least} or held
        rows = sum(size.rows for size in sizeable.values())
        usual = math.sqrt(sum(size.sse for size in sizeable.values()) / rows)
        return cls(model, tuple(sizeable), usual if usual > 1e-12 else 1.0)

    @property
    def reduced(self) -> Model:
        """The model with only the centres of its sizeable clusters."""
        centers = tuple(map(self.model.point, self.sizeable))
        return replace(self.model, centers=centers, ids=self.sizeable)


@dataclass(frozen=True)
class Search:
    """A search for unusual rows, which copies some `columns` of the reader's relation."""

    engine: Engine
    yardstick: Yardstick
    reader: Reader
    #: Each column's name in the relation, and its name in the source.
    columns: Mapping[str, str]
    #: The names in the relation.
    key: Sequence[str]
    #: Whether the relation is the clusters table, which has each row's distance already.
    published: bool = False

    def _candidates(self, top: int) -> Reader:
        """The rows that have to be scored."""
        if not self.published:
            return self.reader
        quote = self.engine.dialect.quote
        listed = ", ".join(map(str, self.yardstick.sizeable))
        copied = list(map(quote, self.columns))
        order = list(map(quote, self._order))
        rows = self._farthest(self.reader.relation, copied, f"cluster_id IN ({listed})", order, top)
        if len(self.yardstick.sizeable) < self.yardstick.model.k:
            small = f"FROM {self.reader.relation} AS scored WHERE cluster_id NOT IN ({listed})"
            rows = f"(SELECT * FROM {rows} AS far UNION ALL SELECT {', '.join(copied)} {small})"
        return replace(self.reader, relation=rows)

    def find(self, top: int) -> "Found":
        """Keep the `top` most unusual rows, with their clusters, scores and columns to blame."""
        model = self.yardstick.model
        dialect = self.engine.dialect
        aliases = dict(zip(self.columns, names.numbered("value", len(self.columns)), strict=True))
        carried = {alias: alias for alias in aliases.values()}
        scored = f"(\n{score(self.yardstick.reduced, self._candidates(top), aliases)}\n)"
        kept = [*carried, "cluster_id AS nearest", "distance AS reach"]
        order = [aliases[name] for name in self._order]
        farthest = self._farthest(scored, kept, "distance IS NOT NULL", order, top)
        features = [replace(f, column=aliases[f.column]) for f in self.reader.features]
        reader = replace(self.reader, relation=farthest, features=features, weight=None)
        carried |= {"nearest": "nearest", "reach": "reach"}
        reader = replace(reader, relation=f"(\n{score(model, reader, carried)}\n)")
        shown = names.beside(self.columns.values(), OUTLIER_COLUMNS)
        places = count(1)
        sql = dialect.render(
            "outliers/blamed",
            points=reader.rows({name: name for name in (*carried, *OUTLIER_COLUMNS[:2])}),
            columns={aliases[name]: shown[own] for name, own in self.columns.items()},
            features=[self.columns[f.column] for f in self.reader.features],
            axes=[list(islice(places, len(f.axes))) for f in features],
            centers=list(zip(*map(model.point, range(1, model.k + 1)), strict=True)),
            power=model.metric.power,
            usual=self.yardstick.usual,
        )
        table = self.engine.scratch(sql)
        key = [self.columns[name] for name in self.key]
        cols = [self.columns[f.column] for f in self.reader.features]
        ranking = ", ".join(
            ["score DESC", *(dialect.quote(shown[self.columns[n]]) for n in self._order)]
        )
        return Found(self.engine, table.sql, table.rows, shown, key, cols, ranking)

    @property
    def _order(self) -> list[str]:
        return list(self.key) or [f.column for f in self.reader.features if not f.is_text]

    def _farthest(
        self, scored: str, columns: Sequence[str], condition: str, order: Sequence[str], top: int
    ) -> str:
        shape = {"scored": scored, "columns": columns, "condition": condition, "order": order}
        sql = self.engine.dialect.render("outliers/farthest", count=top, **shape)
        return self.engine.scratch(f"SELECT * FROM (\n{sql}\n) AS farthest").sql


@dataclass(frozen=True)
class Found:
    """A scratch table of unusual rows."""

    engine: Engine
    relation: str
    rows: int
    #: Each source column's name in it.
    columns: Mapping[str, str]
    key: Sequence[str]
    cols: Sequence[str]
    #: What follows ORDER BY to put the worst row first.
    ranking: str

    def read(self, most: int) -> tuple[Outlier, ...]:
        """The worst rows."""
        dialect = self.engine.dialect
        own = list(dict.fromkeys([*self.key, *self.cols]))
        listed = ", ".join([*OUTLIER_COLUMNS, *(dialect.quote(self.columns[name]) for name in own)])
        first = dialect.macro("first_rows", most)
        rows = self.engine.read(
            f"SELECT {listed} FROM {self.relation} AS unusual ORDER BY {self.ranking} {first}"
        )
        found = []
        for cluster_id, label, far, column, *cells in rows:
            values = dict(zip(own, cells, strict=True))
            key, features = (
                {name: values[name] for name in part} for part in (self.key, self.cols)
            )
            found.append(Outlier(key, far, column, cluster_id, label, features))
        return tuple(found)
