"""The options of a model and of reading a file, each declared once for the CLI, Python and TOML."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

from kmeans_sql import parsing
from kmeans_sql.errors import InputError
from kmeans_sql.names import is_pattern, join, unknown

MAX_CLUSTERS = 500
MAX_DIMENSIONS = 500
MAX_COORDINATES = 20_000
Group = Literal["source", "features", "k", "fit", "output", "gates", "history"]
#: The groups that `choose-k` shares with `run`.
CHOOSE_K_GROUPS: tuple[Group, ...] = ("source", "features", "fit")


@dataclass(frozen=True)
class Option:
    """How an option is read and shown."""

    group: Group
    read: parsing.Reader
    metavar: str
    help: str
    repeatable: bool = False


def _option(default: Any, *declaration: Any, repeatable: bool = False) -> Any:
    metadata = {"option": Option(*declaration, repeatable=repeatable)}  # type: ignore[misc]
    return field(default_factory=lambda: default, metadata=metadata)


# fmt: off
@dataclass(frozen=True)
class Definition:
    """What to cluster and how. A model stores it, with every name as the catalog spells it."""

    table: str | None = _option(
        None, "source", parsing.text, "T", "A table or view; schema.table is allowed.")
    query: str | None = _option(
        None, "source", parsing.text, "SQL", "A SELECT in place of a table.")
    where: str | None = _option(
        None, "source", parsing.text, "SQL", "A filter on the source.")
    cols: tuple[str, ...] = _option(
        (), "source", parsing.names, "a,b", "The columns to cluster by, or patterns such as sh_*.")
    key: tuple[str, ...] = _option(
        (), "source", parsing.names, "a,b",
        "The columns that identify a row. Default: the primary key, else a unique first column.")
    k: int | Literal["auto"] | None = _option(
        None, "k", parsing.or_auto(parsing.whole(1, MAX_CLUSTERS)), "N|auto",
        "The number of clusters.")
    centers: tuple[tuple[str, ...], ...] = _option(
        (), "k", parsing.points, '"15,400;30,500"',
        "Start at these centres, in the columns' own units.")

    exclude: tuple[str, ...] = _option(
        (), "features", parsing.names, "a,b", "Columns or patterns to leave out of --cols.")
    scale: str = _option(
        "zscore", "features", parsing.one_of("zscore", "none", "minmax", "robust"), "NAME",
        "zscore (default), none, minmax or robust.")
    weight: str | None = _option(
        None, "features", parsing.text, "COL", "A row counts as this many rows.")
    col_weight: Mapping[str, float] = _option(
        {}, "features", parsing.weights, "spend=3",
        "After scaling, a column counts as so many copies. May be repeated.", repeatable=True)
    log: tuple[str, ...] = _option(
        (), "features", parsing.names, "a,b", "Take ln(1 + x) of these before scaling.")
    categorical: tuple[str, ...] = _option(
        (), "features", parsing.names, "a,b", "Columns whose values are unordered categories.")
    ordinal: Mapping[str, tuple[str, ...]] = _option(
        {}, "features", parsing.rankings, "size=S,M,L",
        "A column whose values rank in this order. May be repeated.", repeatable=True)
    missing: str = _option(
        "skip", "features", parsing.one_of("skip", "mean", "error"), "NAME",
        "What to do with NULL, NaN and Infinity: skip (default), mean or error.")

    metric: str = _option(
        "euclidean", "fit", parsing.metric, "NAME",
        "euclidean (default), manhattan, minkowski:P or cosine.")
    center: str | None = _option(
        None, "fit", parsing.one_of("mean", "median", "medoid"), "NAME",
        "mean, median or medoid. Default: median for manhattan, else mean.")
    init: str = _option(
        "auto", "fit", parsing.one_of("auto", "first", "random", "kmeans++", "hierarchical"),
        "NAME", "The start: auto (default), first, random, kmeans++ or hierarchical.")
    restarts: int | None = _option(
        None, "fit", parsing.whole(1, 1000), "N", "How many starts are tried.")
    seed: int = _option(
        0, "fit", parsing.whole(0), "N", "The seed of every random choice. Default 0.")
    max_iter: int = _option(
        1000, "fit", parsing.whole(1), "N", "A guard on centre updates. Default 1000.")
    tol: float = _option(
        0.0, "fit", parsing.number(0, 1), "X",
        "Also stop once the SSE improves by less than this fraction. Default 0.")

    model: str | None = _option(
        None, "output", parsing.text, "NAME",
        "The model's name and the prefix of its tables. Default: the table's name; "
        "--query has none.")
    keep: tuple[str, ...] = _option(
        (), "output", parsing.names, "a,b", "More source columns to copy; * for all.")
    labels: tuple[str, ...] = _option(
        (), "output", parsing.names, "a,b,c", "Names for clusters 1..k.")
    order_by: str | None = _option(
        None, "output", parsing.text, "COL[:desc]", "Number the clusters by this column's centre.")

    max_shrink: float | None = _option(
        None, "gates", parsing.number(0, 1), "X",
        "Refuse if the fitted rows fall by more than this fraction. A refresh defaults to 0.2.")
    max_drift: float | Literal["inf"] | None = _option(
        None, "gates", parsing.factor, "X|inf",
        "Refuse if a column's typical size changes by more than this factor. "
        "A refresh defaults to 3.")
    max_moved: float | None = _option(
        None, "gates", parsing.number(0, 1), "X",
        "Refuse if more than this fraction of the keys change cluster.")
    min_rows: int | None = _option(
        None, "gates", parsing.whole(0), "N", "Refuse if fewer rows were fitted.")
    min_cluster_size: int | None = _option(
        None, "gates", parsing.whole(0), "N", "Refuse if a cluster has fewer rows.")

    history_days: int | Literal["inf"] | None = _option(
        None, "history", parsing.days, "N|inf",
        "Keep only so many days of the history of moves. Default: all.")
    # fmt: on

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Read and check the options. None and an empty list mean "not given"."""
        definition = cls(**read_options(given))
        definition.check()
        plain = replace(definition, center=None)
        return plain if plain.center_rule == definition.center else definition

    @property
    def center_rule(self) -> str:
        """The kind of centre, whether it was given or follows from the metric."""
        return self.center or ("median" if self.metric in ("manhattan", "minkowski:1") else "mean")

    def spelled_out(self) -> dict[str, Any]:
        """Every option, so that a stored model does not change with a default."""
        return {name: getattr(self, name) for name in OPTIONS} | {"center": self.center_rule}

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults: the inverse of `parse`."""
        default = Definition()
        return {n: getattr(self, n) for n in OPTIONS if getattr(self, n) != getattr(default, n)}

    def heading(self, column: str) -> str:
        """The heading of a column's centres, which says so if they are not plain means."""
        geometric = column in self.log and self.center_rule == "mean"
        return f"{column} (geo. mean)" if geometric else column

    def check(self) -> None:
        """Refuse options that contradict each other."""
        if (self.table is None) == (self.query is None):
            raise InputError("Name the rows to cluster with either --table or --query.")
        if not self.cols:
            raise InputError("Name the columns to cluster by with --cols.")
        if self.metric == "cosine" and self.center == "median":
            raise InputError(
                "The median of each column does not give a direction, so --metric cosine cannot "
                "use it. Use --center mean or medoid."
            )
        if self.centers:
            if self.k not in (None, len(self.centers)):
                raise InputError(f"--centers has {len(self.centers)} centres but --k is {self.k}.")
            listed = not (self.exclude or any(map(is_pattern, self.cols)))
            if listed and any(len(center) != len(self.cols) for center in self.centers):
                raise InputError(f"Each of --centers needs {len(self.cols)} values, as --cols has.")
            if self.init != "auto" or self.restarts:
                raise InputError("--centers is the start: leave out --init and --restarts.")


OPTIONS: dict[str, Option] = {item.name: item.metadata["option"] for item in fields(Definition)}


GATES = tuple(name for name, option in OPTIONS.items() if option.group == "gates")
#: These are stored with a model but are no part of what it is, so a refresh may change them.
POLICIES = (*GATES, "history_days")


def metric_power(metric: str) -> float:
    """The power of the differences that a --metric adds up."""
    return float(metric.partition(":")[2] or (1 if metric == "manhattan" else 2))


def flag(name: str) -> str:
    """An option's spelling on the command line."""
    return "--" + name.replace("_", "-")


def as_typed(value: object) -> str:
    """An option's value as the command line takes it, on one line."""
    if isinstance(value, Mapping):
        value = " ".join(f"{column}={as_typed(levels)}" for column, levels in value.items())
    if isinstance(value, tuple):
        value = ";".join(map(join, value)) if value and isinstance(value[0], tuple) else join(value)
    return "nothing" if value in (None, "") else " ".join(str(value).split())


def read_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the options that were given, each read by its declaration."""
    values = {}
    for name, value in given.items():
        if name not in OPTIONS:
            raise unknown(name, OPTIONS, "option")
        if value is not None and not (isinstance(value, list | tuple | dict) and not value):
            values[name] = read_value(name, OPTIONS[name].read, value)
    return values


def read_value(name: str, read: parsing.Reader, value: Any) -> Any:
    """One option's value, or an error that names the option."""
    try:
        return read(value)
    except ValueError as expected:
        raise InputError(f"{flag(name)} takes {expected}, not {value!r}.") from None


def check_size(k: int, dimensions: int) -> None:
    """Refuse a fit whose statements would outgrow what the engines accept."""
    if k > MAX_CLUSTERS or dimensions > MAX_DIMENSIONS or k * dimensions > MAX_COORDINATES:
        raise InputError(
            f"{k} clusters in {dimensions} dimensions is past the limits: {MAX_CLUSTERS} clusters, "
            f"{MAX_DIMENSIONS} dimensions and {MAX_COORDINATES:,} for their product. "
            "Lower --k or use fewer --cols."
        )


@dataclass(frozen=True)
class Orders:
    """The options of `rfm`: where the orders are, and which of their columns is what."""

    table: str | None
    query: str | None
    where: str | None
    customer: str
    date: str
    amount: str
    order: str | None = None
    #: A date, or today.
    as_of: str | None = None
    #: The days that count toward frequency and monetary value, if not all.
    window: int | None = None
    timezone: str | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Read these options from among those of a command."""
        values: dict[str, Any] = {}
        for name in ("table", "query", "where", "customer", "date", "amount", "order"):
            value = given.get(name)
            optional = value is None and name not in ("customer", "date", "amount")
            values[name] = None if optional else read_value(name, parsing.text, value)
        as_of = given.get("as_of")
        if as_of not in (None, "today"):
            as_of = str(read_value("as_of", parsing.day, as_of))
        for name, read in (("window", parsing.window), ("timezone", parsing.zone)):
            if given.get(name) is not None:
                values[name] = read_value(name, read, given[name])
        return cls(**values, as_of=as_of)


@dataclass(frozen=True)
class FileOptions:
    """The reading options. Each one left as None follows from the file; the encoding is UTF-8."""

    encoding: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    no_header: bool | None = None
    null: str | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. Use --decimal . or --decimal ,")

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Remove the reading options from those of a command, and read them."""
        given = {item.name: options.pop(item.name, None) for item in fields(cls)}
        if given["skip_rows"] is not None:
            given["skip_rows"] = read_value("skip_rows", parsing.whole(0, 1e9), given["skip_rows"])
        for name in ("encoding", "sheet", "null", "date_format"):
            if given[name] is not None:
                given[name] = read_value(name, parsing.text, given[name])
        given["no_header"] = bool(given["no_header"]) or None
        return cls(**given)

    def require_file(self) -> None:
        """Fail if any option is set, for a command that was given no file."""
        for name, value in vars(self).items():
            if value is not None:
                raise InputError(f"{flag(name)} says how to read --file, which is not given.")

    def refuse(self, kind: str, *names: str) -> None:
        """Fail if one of the named options is set, as it means nothing for this kind of file."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{flag(name)} does not apply to {kind} files. Leave it out.")
