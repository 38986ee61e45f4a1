"""One state of a source's rows, read as the points of a model, and the values that it refuses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.features import Feature
from kmeans_sql.data.points import Reader
from kmeans_sql.data.scaling import MAX_VALUE
from kmeans_sql.data.source import Key, Source, open_source
from kmeans_sql.errors import InputError, TooFewPointsError
from kmeans_sql.options import Definition


@dataclass(frozen=True)
class Snapshot:
    """Rows that can be given clusters. It is valid until its transaction ends."""

    engine: Engine
    source: Source
    key: Key
    reader: Reader
    rows: int

    @property
    def features(self) -> tuple[Feature, ...]:
        """The scaled features."""
        return tuple(self.reader.features)

    @cached_property
    def has_unique_key(self) -> bool:
        """Whether there is a key, and it tells every row apart. That may take a scan."""
        columns = [self.source.column(name) for name in self.key.columns]
        if self.key.unique or not columns:
            return bool(columns)
        return self.engine.is_unique(self.source.relation, columns)

    def expect(self, k: int) -> None:
        """Tell the engine how much work it is to score these rows against k centres."""
        self.engine.expect(self.rows, (k + 2) * (len(self.reader.xs) + 2))

    def too_few_points(self, k: int, distinct: int) -> TooFewPointsError:
        """The error for fewer distinct points than clusters."""
        fix = f"Use --k {distinct} or fewer." if distinct else "It has no usable rows."
        noun = "direction" if self.reader.unit_length else "point"
        return TooFewPointsError(
            f"Cannot form {k} clusters: {self.source} has only {distinct} distinct "
            f"{noun}{'' if distinct == 1 else 's'}. {fix}"
        )


def read_as(
    engine: Engine, source: Source, definition: Definition, features: Sequence[Feature]
) -> Reader:
    """A reader of the source's rows as points with these features."""
    unit_length = definition.metric == "cosine"
    return Reader(engine.dialect, source.relation, features, source.weight(definition), unit_length)


def take_snapshot(
    engine: Engine, source: Source, definition: Definition, features: Sequence[Feature], k: int
) -> Snapshot:
    """Hold the source still, for k stored centres and their scaling. No value is looked at."""
    engine.progress(f"Reading {source}")
    source, key = open_source(engine, source, definition)
    reader = read_as(engine, source, definition, features)
    snapshot = Snapshot(engine, source, key, reader, engine.count(source.relation))
    if not snapshot.rows:
        raise snapshot.too_few_points(k, 0)
    snapshot.expect(k)
    return snapshot


def faults(reader: Reader, definition: Definition) -> Iterator[tuple[str, str]]:
    """Each condition on a row for which a source is refused, with the reason."""
    dialect = reader.dialect
    for feature in reader.features:
        column = dialect.quote(feature.column)
        if invalid := feature.invalid(dialect, column):
            fault = (
                "that --ordinal does not list" if feature.is_text else "of -1 or less, under --log"
            )
            yield invalid, f"{feature.column} holds a value {fault}. Mend the source."
    numbers = replace(reader, features=[f for f in reader.features if f.kind == "number"])
    if values := numbers.values():
        huge = " OR ".join(f"ABS({value}) > {dialect.number(MAX_VALUE)}" for value in values)
        yield huge, f"Some values are beyond {MAX_VALUE:g}. Mend the source."
    if weight := reader.weight_sql():
        negative = f"{weight} < 0 AND " + " AND ".join(reader.usable())
        yield negative, "The weight is negative in some rows. Mend the source."
    if definition.missing == "error":
        missing = f"CASE WHEN {' AND '.join(reader.usable())} THEN 0 ELSE 1 END = 1"
        yield missing, "Some rows have NULL, NaN or Infinity, under --missing error. Mend them."


def refuse_faults(engine: Engine, reader: Reader, definition: Definition) -> None:
    """Look for all the `faults` in one scan, and raise the first that is found."""
    if found := list(faults(reader, definition)):
        conditions = [condition for condition, _ in found]
        sql = engine.dialect.render("first_fault", relation=reader.relation, conditions=conditions)
        if place := engine.value(sql):
            raise InputError(found[place - 1][1])
