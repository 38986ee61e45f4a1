"""The one SELECT that turns source rows into points: (w, h, x1..xd).

`w` is the weight, and exists only in a weighted relation. `h` is a hash of the point, the only
source of randomness, so that no result depends on the order of rows.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.data.features import Feature, axes_of
from kmeans_sql.names import numbered

PRIME = 2**31 - 1


@dataclass(frozen=True)
class Points:
    """A relation of points. `sql` can follow FROM, and needs an alias."""

    sql: str
    rows: int
    weighted: bool = True


@dataclass(frozen=True)
class Reader:
    """Writes the SQL that reads a relation's columns as coordinates."""

    dialect: Dialect
    relation: str
    features: Sequence[Feature]
    weight: Feature | None = None
    #: Whether points are scaled to length 1. The origin stays where it is.
    unit_length: bool = False
    #: Whether every value is known to be usable, so that no test is needed.
    complete: bool = False
    #: Whether coordinates are computed only where they are used, which suits a strict filter.
    lazy: bool = False

    @property
    def xs(self) -> list[str]:
        """The names of the coordinates."""
        return numbered("x", len(axes_of(self.features)))

    def weight_sql(self) -> str | None:
        """SQL for a row's weight, if rows have one."""
        if self.weight is None:
            return None
        return self.weight.values(self.dialect, self._column(self.weight))[0]

    def values(self) -> list[str]:
        """The unscaled value on each axis: NULL, or the axis's fill, where it is missing."""
        found = []
        for feature in self.features:
            values = feature.values(self.dialect, self._column(feature))
            for axis, value in zip(feature.axes, values, strict=True):
                fill = axis.fill_sql(self.dialect)
                otherwise = f" ELSE {fill}" if fill else ""
                tested = f"CASE WHEN {self._present(feature)} THEN {value}{otherwise} END"
                found.append(value if self.complete else tested)
        return found

    def usable(self) -> list[str]:
        """The conditions that a row gets a cluster."""
        required = [f for f in self.features if f.axes[0].fill is None]
        required += filter(None, [self.weight])
        return [] if self.complete else [self._present(feature) for feature in required]

    def points(self, carry: Mapping[str, str] | None = None, weightless: bool = False) -> str:
        """The rows that take part in a fit, with any further named expressions.

        With `weightless`, also those that weigh nothing, so all that get a cluster.
        """
        weight = self.weight_sql()
        columns = {**({"w": weight} if weight else {}), "h": self._hash(), **(carry or {})}
        weighing = [f"{weight} > 0"] if weight and not weightless else []
        return self._select(columns, self.usable() + weighing, [])

    def rows(self, carry: Mapping[str, str]) -> str:
        """Every row with the named expressions. One that gets no cluster has a NULL coordinate."""
        unweighed = [] if self.complete or not self.weight else [self._present(self.weight)]
        return self._select(carry, [], unweighed)

    def _select(self, carry: Mapping[str, str], where: list[str], required: list[str]) -> str:
        pairs = zip(axes_of(self.features), self.values(), strict=True)
        coordinates = [axis.sql(self.dialect, value) for axis, value in pairs]
        for condition in required:
            coordinates[0] = f"CASE WHEN {condition} THEN {coordinates[0]} END"
        columns = {**carry, **dict(zip(self.xs, coordinates, strict=True))}
        sql = self._layer(self.relation, columns, where)
        if self.unit_length:
            same = {name: name for name in columns}
            length = f"SQRT({self.dialect.macro('squared_length', self.xs)})"
            sql = self._layer(sql, {**same, "norm": length})
            # A cosine distance is a square, and squaring that again must not underflow.
            counts = "norm > 1e-90 AND ABS({}) > 1e-40 * norm".format
            divided = {
                x: f"CASE WHEN {counts(x)} THEN {x} / norm ELSE 0 * norm END" for x in self.xs
            }
            sql = self._layer(sql, {**same, **divided})
        return sql

    def _layer(self, relation: str, columns: Mapping[str, str], where: Sequence[str] = ()) -> str:
        select = self.dialect.select(
            columns, relation, where=where, fenced=self.unit_length or not self.lazy
        )
        return f"(\n{select}\n)"

    def _hash(self) -> str:
        # From the values as stored: a mean or a deviation differs in its last bits between runs.
        values = [v for f in self.features for v in f.values(self.dialect, self._column(f))]
        if not self.complete:
            values = [f"COALESCE({value}, 0)" for value in values]
        return self.dialect.macro("hash", values)

    def _column(self, feature: Feature) -> str:
        return f"source.{self.dialect.quote(feature.column)}"

    def _present(self, feature: Feature) -> str:
        return feature.present(self.dialect, self._column(feature))


class Rng(random.Random):
    """The random generator of a fit, which also seeds the random numbers in its SQL."""

    def hash_arguments(self) -> dict[str, int]:
        """`a` and `b` for the `uniform` macro: a new random number for every point."""
        return {"a": self.randrange(2**20, PRIME // 2), "b": self.randrange(PRIME)}
