"""Features: how a column becomes coordinates in SQL, and how a centre is read back."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any, ClassVar

from kmeans_sql.backends.catalog import Column, Kind
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.errors import InputError

#: Subtracted where no shift is needed. It turns values whose products would underflow, which is
#: an error on PostgreSQL, into one harmless value, and changes no other.
TINY = 1e-100
#: A centre's value in one column, in the user's terms.
Shown = float | str | date | timedelta
_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)
_LENGTH = re.compile(
    r"(?:(?P<days>-?[\d.]+) ?(?:d|days?),? ?)?"
    r"(?:(?P<hours>\d+):(?P<minutes>\d+):(?P<seconds>[\d.]+))?"
)


@dataclass(frozen=True)
class Axis:
    """One dimension. A point's coordinate on it is (value - shift) / scale."""

    shift: float = TINY
    scale: float = 1.0
    mean: float = 0.0
    deviation: float = 0.0
    #: Stands in for a missing value. None leaves the row out.
    fill: float | None = None

    def sql(self, dialect: Dialect, value: str) -> str:
        """SQL for the coordinate of a value."""
        shifted = f"({value} - {dialect.number(self.shift)})"
        return shifted if self.scale == 1 else f"{shifted} * {dialect.number(1 / self.scale)}"

    def fill_sql(self, dialect: Dialect) -> str | None:
        """SQL for the value that stands in for a missing one, if there is any."""
        return None if self.fill is None else dialect.number(self.fill)

    def coordinate(self, value: float) -> float:
        """Scale a value."""
        return (value - self.shift) * (1 / self.scale)

    def value(self, coordinate: float) -> float:
        """Undo the scaling of a coordinate."""
        value = coordinate * self.scale + self.shift
        return 0.0 if abs(value) <= TINY else value


@dataclass(frozen=True)
class Feature:
    """A numeric column. Its subclasses encode other columns, on one axis or several."""

    kind: ClassVar[str] = "number"
    is_text: ClassVar[bool] = False
    #: What its column must hold, and the words for a centre below the average and above it.
    needs: ClassVar[str] = "a number"
    sides: ClassVar[tuple[str, str]] = ("low", "high")

    column: str
    type: str
    levels: tuple[str, ...] = ()
    axes: tuple[Axis, ...] = (Axis(),)
    #: What the levels are compared as. It follows from the column, and is not stored.
    domain: Kind = "text"

    @classmethod
    def takes(cls, column: Column) -> bool:
        """Whether a feature of this kind can be read from the column."""
        return cls.is_text or column.kind == "number"

    def on(self, column: Column) -> "Feature":
        """The same feature, read from a column that may have another spelling or type."""
        alike = column.kind == self.domain and (column.kind != "time" or column.type == self.type)
        domain = self.domain if alike else "text"
        return replace(self, column=column.name, type=column.type, domain=domain)

    def level_tests(self, dialect: Dialect, column: str) -> list[str]:
        """For each level, the condition that the column holds it.

        The text of a number depends on its type, and that of a time on the session, so those
        are compared by value.
        """
        if self.domain == "time":
            return [dialect.macro("is_moment", column, self.type, level) for level in self.levels]
        text = dialect.macro("as_text", column, self.type)
        tests = [f"{text} = {dialect.text(level)}" for level in self.levels]
        numbers = [as_number(level) for level in self.levels] if self.domain == "number" else []
        for place, number in enumerate(numbers):
            # Only text tells apart what a float does not, and reads a fraction of any precision.
            if abs(number) < 2**53 and numbers.count(number) == 1:
                equal = f"{dialect.as_float(column, self.type)} = {dialect.number(number)}"
                exact = number.is_integer() and abs(number) < 2**24
                tests[place] = equal if exact else f"({equal} OR {tests[place]})"
        return tests

    def values(self, dialect: Dialect, column: str) -> list[str]:
        """The unscaled value on each axis, from the SQL of the column."""
        return [self.plain(dialect, column)]

    def plain(self, dialect: Dialect, column: str) -> str:
        """The column as a float, before any logarithm."""
        return dialect.as_float(column, self.type)

    def decode_sql(self, dialect: Dialect, value: str) -> str:
        """SQL for a centre in the column's own type, from its `plain` figure."""
        return value

    def present(self, dialect: Dialect, column: str) -> str:
        """The condition that the column has a usable value."""
        return dialect.macro("is_finite", self.plain(dialect, column))

    def invalid(self, dialect: Dialect, column: str) -> str | None:
        """The condition that a value is there but cannot be encoded, if that can happen."""
        return None

    def encode(self, value: Any) -> list[float]:
        """The unscaled values for something that a user typed."""
        number = as_number(value)
        if not math.isfinite(number):
            raise InputError(f"{self.column} takes a number, not {value!r}.")
        return [number]

    def decode(self, values: Sequence[float]) -> Shown:
        """A centre's unscaled values in the user's terms."""
        return values[0]

    def to_dict(self) -> dict[str, Any]:
        """The feature as a model stores it."""
        stored = {name: value for name, value in asdict(self).items() if name != "domain"}
        return {"kind": self.kind, **stored}

    @staticmethod
    def from_dict(stored: dict[str, Any], domain: Kind) -> "Feature":
        """Read a feature as a model stores it."""
        kind = {kind.kind: kind for kind in _KINDS}[stored["kind"]]
        # SQL writes a whole float without its point.
        figures = (
            {n: float(x) for n, x in axis.items() if x is not None} for axis in stored["axes"]
        )
        axes = tuple(Axis(**axis) for axis in figures)
        return kind(stored["column"], stored["type"], tuple(stored["levels"]), axes, domain)


class Log(Feature):
    """ln(1 + x), which evens out a long tail."""

    kind = "log"

    def values(self, dialect: Dialect, column: str) -> list[str]:
        value = dialect.as_float(column, self.type)
        return [f"CASE WHEN {value} > -1 THEN {dialect.macro('ln', f'1 + {value}')} END"]

    def present(self, dialect: Dialect, column: str) -> str:
        return f"{super().present(dialect, column)} AND {dialect.as_float(column, self.type)} > -1"

    def invalid(self, dialect: Dialect, column: str) -> str:
        return f"{super().present(dialect, column)} AND {dialect.as_float(column, self.type)} <= -1"

    def encode(self, value: Any) -> list[float]:
        (number,) = super().encode(value)
        if number <= -1:
            raise InputError(f"{self.column} is under --log and must be above -1, not {value}.")
        return [math.log1p(number)]

    def decode(self, values: Sequence[float]) -> float:
        return math.expm1(values[0])


class Time(Feature):
    """A position on a line of days."""

    def plain(self, dialect: Dialect, column: str) -> str:
        return dialect.macro("as_days", column, self.type)

    def decode_sql(self, dialect: Dialect, value: str) -> str:
        return dialect.macro("from_days", value, self.kind)


class Interval(Time):
    """A length of time."""

    kind = "interval"
    needs = "an interval"
    sides = ("short", "long")

    @classmethod
    def takes(cls, column: Column) -> bool:
        return column.is_interval

    def encode(self, value: Any) -> list[float]:
        found = _LENGTH.fullmatch(str(value).strip())
        parts = {
            unit: as_number(n) for unit, n in (found.groupdict() if found else {}).items() if n
        }
        if not parts or not abs(sum(parts.values())) < 1e9:
            raise InputError(f"{self.column} takes a length such as 3d or 1:30:00, not {value!r}.")
        return [timedelta(**parts) / _DAY]

    def decode(self, values: Sequence[float]) -> timedelta:
        return _length(values[0])


class Timestamp(Time):
    """A wall clock's reading. One with a time zone is read in UTC."""

    kind = "timestamp"
    needs = "a date or a timestamp"
    sides = ("early", "late")

    @classmethod
    def takes(cls, column: Column) -> bool:
        return column.is_moment

    def encode(self, value: Any) -> list[float]:
        try:
            moment = datetime.fromisoformat(str(value))
        except ValueError:
            example = "2024-12-31 or 2024-12-31 18:30"
            raise InputError(f"{self.column} takes {example}, not {value!r}.") from None
        return [(moment - _EPOCH.replace(tzinfo=UTC if moment.tzinfo else None)) / _DAY]

    def decode(self, values: Sequence[float]) -> date:
        return self._moment(_length(values[0]))

    def _moment(self, since: timedelta) -> datetime:
        try:
            return _EPOCH + since
        except OverflowError:
            raise InputError(
                f"{self.column} has dates outside the years 1 to 9999. "
                "Filter them out with --where."
            ) from None


class Instant(Timestamp):
    """A timestamp with a time zone."""

    kind = "instant"

    def decode(self, values: Sequence[float]) -> date:
        return self._moment(_length(values[0])).replace(tzinfo=UTC)


class Date(Timestamp):
    """A day. A centre is shown as the nearest."""

    kind = "date"

    def decode(self, values: Sequence[float]) -> date:
        return self._moment(timedelta(math.floor(values[0] + 0.5))).date()


def _length(days: float) -> timedelta:
    return timedelta(milliseconds=math.floor(days * 86_400_000 + 0.5))


class Ordinal(Feature):
    """Levels as the ranks 0, 1, 2 and so on."""

    kind = "ordinal"
    is_text = True

    def values(self, dialect: Dialect, column: str) -> list[str]:
        tests = self.level_tests(dialect, column)
        ranks = " ".join(f"WHEN {test} THEN {rank}" for rank, test in enumerate(tests))
        return [dialect.as_float(f"CASE {ranks} END")]

    def present(self, dialect: Dialect, column: str) -> str:
        return f"{self.values(dialect, column)[0]} IS NOT NULL"

    def invalid(self, dialect: Dialect, column: str) -> str:
        return f"{column} IS NOT NULL AND {self.values(dialect, column)[0]} IS NULL"

    def encode(self, value: Any) -> list[float]:
        if str(value) not in self.levels:
            raise InputError(f"{self.column} takes one of {', '.join(self.levels)}, not {value!r}.")
        return [float(self.levels.index(str(value)))]

    def decode(self, values: Sequence[float]) -> str:
        return self.levels[min(max(math.floor(values[0] + 0.5), 0), len(self.levels) - 1)]


class Category(Feature):
    """One axis for each level. A value that is none of them is 0 on every axis."""

    kind = "category"
    is_text = True
    #: With this scale a change of category is a distance of 1.
    SCALE: ClassVar[float] = math.sqrt(2)

    def values(self, dialect: Dialect, column: str) -> list[str]:
        tests = self.level_tests(dialect, column)
        return [dialect.as_float(f"CASE WHEN {test} THEN 1 ELSE 0 END") for test in tests]

    def present(self, dialect: Dialect, column: str) -> str:
        return f"{column} IS NOT NULL"

    def encode(self, value: Any) -> list[float]:
        return [float(level == str(value)) for level in self.levels]

    def decode(self, values: Sequence[float]) -> str:
        return max(zip(values, self.levels, strict=True), key=lambda pair: round(pair[0], 9))[1]


_KINDS = (Feature, Log, Interval, Timestamp, Instant, Date, Ordinal, Category)


def on_a_line(dialect: Dialect, column: Column) -> Feature | None:
    """The plain feature of a column of numbers, dates, timestamps or intervals."""
    moment = Instant if dialect.is_zoned(column.type) else Timestamp
    for kind in (Feature, Interval, Date if column.type.lower() == "date" else moment):
        if kind.takes(column):
            return kind(column.name, column.type, domain=column.kind)
    return None


def axes_of(features: Sequence[Feature]) -> list[Axis]:
    """The axes of all the features, in the order of a point's coordinates."""
    return [axis for feature in features for axis in feature.axes]


def with_axes(features: Sequence[Feature], axes: Iterable[Axis]) -> tuple[Feature, ...]:
    """The features with other axes, given in the order of `axes_of`."""
    remaining = iter(axes)
    return tuple(replace(f, axes=tuple(islice(remaining, len(f.axes)))) for f in features)


def as_number(value: Any) -> float:
    """A number or a flag, however it is spelled. Anything else is NaN."""
    try:
        return float({"true": 1, "false": 0}.get(str(value).lower(), value))
    except (TypeError, ValueError):
        return math.nan


def to_point(features: Sequence[Feature], values: Sequence[Any]) -> tuple[float, ...]:
    """The coordinates of one value for each feature, in the user's terms."""
    return tuple(
        axis.coordinate(number)
        for feature, value in zip(features, values, strict=True)
        for axis, number in zip(feature.axes, feature.encode(value), strict=True)
    )


def unscaled(features: Sequence[Feature], point: Sequence[float]) -> list[list[float]]:
    """Each feature's values on its axes."""
    coordinates = iter(point)
    return [[axis.value(next(coordinates)) for axis in feature.axes] for feature in features]


def from_point(features: Sequence[Feature], point: Sequence[float]) -> dict[str, Shown]:
    """A point in the user's terms, by column."""
    pairs = zip(features, unscaled(features, point), strict=True)
    return {feature.column: feature.decode(values) for feature, values in pairs}


def translate(
    point: Sequence[float], old: Sequence[Feature], new: Sequence[Feature]
) -> tuple[float, ...]:
    """The same point under another scaling or encoding of the same columns."""
    before = {f.column: (f, values) for f, values in zip(old, unscaled(old, point), strict=True)}
    moved = []
    for feature in new:
        earlier, values = before[feature.column]
        if isinstance(earlier, Category) and isinstance(feature, Category):
            shares = dict(zip(earlier.levels, values, strict=True))
            values = [shares.get(level, 0.0) for level in feature.levels]
        elif (earlier.kind, earlier.levels) != (feature.kind, feature.levels):
            try:
                values = feature.encode(earlier.decode(values))
            except InputError:
                values = [axis.mean for axis in feature.axes]
        moved += [axis.coordinate(v) for axis, v in zip(feature.axes, values, strict=True)]
    return tuple(moved)
