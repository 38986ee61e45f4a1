"""What the commands return. `to_dict` gives the object that --json prints."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from typing import Any

from kmeans_sql.data.features import Shown
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model

#: Each method's name, and its name in a sentence.
METHODS = {
    "elbow": "elbow",
    "silhouette": "silhouette",
    "davies_bouldin": "Davies-Bouldin",
    "calinski_harabasz": "Calinski-Harabasz",
    "gap": "gap statistic",
    "aic": "AIC",
    "bic": "BIC",
    "cv": "cross-validation",
    "hierarchy": "hierarchy",
}
Values = dict[str, Any]
#: Fetches rows as a frame of the library that is named: pandas, polars or pyarrow.
Fetch = Callable[[str], Any]


class Printed:
    """Shows itself as its command does, and in a notebook as HTML."""

    def __repr__(self) -> str:
        from kmeans_sql.results.printing import page_of

        return page_of(self).text()

    def _repr_html_(self) -> str:
        from kmeans_sql.results.printing import page_of

        return page_of(self).html()


@dataclass(frozen=True, repr=False)
class WithRows(Printed):
    """A result whose rows can be fetched, each with its cluster. A frame's keep their order."""

    fetch: Fetch | None = field(default=None, compare=False, kw_only=True)

    def to_pandas(self) -> Any:
        """The rows as a pandas DataFrame."""
        return self._frame("pandas")

    def to_polars(self) -> Any:
        """The rows as a Polars DataFrame."""
        return self._frame("polars")

    def to_arrow(self) -> Any:
        """The rows as an Arrow table."""
        return self._frame("pyarrow")

    def _frame(self, library: str) -> Any:
        if self.fetch is None:
            raise InputError("This result does not know where its rows are. Use `predict`.")
        return self.fetch(library)

    def __getstate__(self) -> dict[str, Any]:
        # A connection cannot be pickled, and a frame should not be by accident.
        return vars(self) | {"fetch": None}


@dataclass(frozen=True)
class Cluster:
    """One cluster of a result, with its centre in the user's terms."""

    id: int
    label: str
    size: int
    #: In the user's terms, by column.
    center: dict[str, Shown]
    sse: float
    description: str
    #: With --center medoid, the key of the row that is the centre.
    medoid: dict[str, Any] | None = None

    @property
    def medoid_key(self) -> str | None:
        """The key of the row that is the centre, as text."""
        return ", ".join(map(str, self.medoid.values())) if self.medoid else None

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True, repr=False)
class Result(WithRows):
    """What a fit found."""

    model: str
    rows: int
    skipped_rows: int
    k: int
    iterations: int
    converged: bool
    sse: float
    seconds: float
    clusters: tuple[Cluster, ...]
    #: The tables written, by role.
    tables: dict[str, str]
    database: str
    key: tuple[str, ...]
    scale: str
    warnings: tuple[str, ...]
    fitted: Model = field(repr=False)
    #: The version that was published and its business date, unless nothing was written.
    version: int | None = field(default=None, kw_only=True)
    as_of: date | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        values = {n: value for n, value in vars(self).items() if n not in ("fitted", "fetch")}
        return {**values, "clusters": [cluster.to_dict() for cluster in self.clusters]}


@dataclass(frozen=True, repr=False)
class Refreshed(Result):
    """What a refresh found, and how that differs from the last result."""

    #: Keys that changed cluster, got one and lost theirs. None without a unique key.
    moved_rows: int | None
    new_rows: int | None
    gone_rows: int | None
    #: How far each cluster's centre moved, in scaled units.
    drift: dict[int, float]
    #: The fraction by which a fit from scratch is estimated to lower the SSE.
    fresh_fit_gain: float
    #: By column, the rows with a category that the model does not know.
    unseen: dict[str, int]
    #: The earlier label of each cluster whose generated name has changed.
    renamed: dict[int, str]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        values = super().to_dict()
        for cluster in values["clusters"]:
            cluster["drift"] = self.drift[cluster["id"]]
        return values


@dataclass(frozen=True, repr=False)
class RolledBack(Result):
    """The version that a rollback published, and how that differs from the last result."""

    #: The version whose centres, scaling and labels it has.
    restores: int
    #: As for a refresh. None also if the clusters have other numbers now.
    moved_rows: int | None
    new_rows: int | None
    gone_rows: int | None


@dataclass(frozen=True)
class VersionEntry:
    """How one version of a model came about: a row of kmeans_versions."""

    version: int
    #: None for a new label, which is no run.
    run_id: str | None
    command: str
    #: The business date, and whether --as-of gave it.
    as_of: date
    as_of_given: bool
    published_at: datetime
    fitted_rows: int
    skipped_rows: int
    #: The versions that found its centres and scaling, and that gave its clusters their numbers.
    fitted_in: int
    numbered_in: int
    #: The earliest version from which the history of moves leads to this one without a gap.
    history_from: int
    #: For a rollback, the version that it published again.
    restores: int | None = None
    #: Whether its rows have a unique key. None if that was not checked.
    unique_key: bool | None = None


@dataclass(frozen=True)
class Flow:
    """How many keys went from one segment to another. None is no segment."""

    from_id: int | None
    from_label: str | None
    to_id: int | None
    to_label: str | None
    rows: int


@dataclass(frozen=True)
class Moved:
    """Who was in one segment at the end of one date, and in another at the end of a later one."""

    model: str
    since: date
    until: date
    #: The versions that held at the end of those dates.
    since_version: int
    until_version: int
    moves: tuple[Flow, ...]
    #: The table written, if one was.
    output: str | None = None
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        moves = [{"from": f.from_label, "to": f.to_label, "rows": f.rows} for f in self.moves]
        return {**vars(self), "moves": moves}


@dataclass(frozen=True)
class Prediction:
    """The cluster of one row."""

    cluster_id: int
    cluster_label: str
    distance: float
    #: With --soft, by cluster number.
    memberships: dict[int, float] | None
    #: 1 for each column whose category the model does not know.
    unseen: dict[str, int]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return {name: value for name, value in vars(self).items() if value not in (None, {}, ())}


@dataclass(frozen=True)
class Share:
    """The number of scored rows in one cluster."""

    id: int
    label: str
    size: int


@dataclass(frozen=True, repr=False)
class Scored(WithRows):
    """How the rows of a table fell into the clusters."""

    model: str
    rows: int
    skipped_rows: int
    #: By column, the rows with a category or rank that the model does not know.
    unseen: dict[str, int]
    clusters: tuple[Share, ...]
    #: The table written, if one was.
    output: str | None
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        values = {name: value for name, value in vars(self).items() if name != "fetch"}
        return {**values, "clusters": tuple(map(asdict, self.clusters))}


@dataclass(frozen=True)
class SegmentProfile:
    """The plain figures of one segment, by column. Each leaves out the rows that have no value."""

    id: int
    label: str
    size: int
    mean: dict[str, Shown | None]
    median: dict[str, Shown | None]
    #: Each level's share of the segment.
    levels: dict[str, dict[str, float]]
    #: The segment's total of each --sum, and its share of the total of all segments.
    sum: dict[str, float]
    share: dict[str, float | None]
    #: The rows that have no value, where there are any.
    missing: dict[str, int]
    #: How many deviations of all rows each mean lies above theirs.
    offset: dict[str, float]


@dataclass(frozen=True, repr=False)
class Profile(Printed):
    """Each segment's figures, beside those of all rows that have a segment."""

    model: str
    #: What a row is: a customer, for a model of `rfm`.
    noun: str
    clusters: tuple[SegmentProfile, ...]
    #: It has no medians.
    overall: SegmentProfile
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return asdict(self)


@dataclass(frozen=True)
class Outlier:
    """An unusual row."""

    key: Values
    #: Its distance to the nearest centre of a sizeable cluster, as a multiple of the usual one.
    score: float
    #: The column that adds most to that distance.
    column: str
    cluster_id: int
    cluster_label: str
    values: Values


@dataclass(frozen=True, repr=False)
class Outliers(Printed):
    """The most unusual rows, the worst first."""

    model: str
    #: How many were found. Of those that were saved, `outliers` has the first thousand.
    rows: int
    outliers: tuple[Outlier, ...]
    #: The table written, if one was.
    output: str | None
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return asdict(self)


@dataclass(frozen=True)
class Members:
    """How many keys each segment had at the end of a date."""

    model: str
    on: date
    #: The version that held then.
    version: int
    rows: int
    clusters: tuple[Share, ...]
    #: The table written, if one was.
    output: str | None = None
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return asdict(self)


@dataclass(frozen=True)
class Exported:
    """The file that a version of a model was saved as."""

    model: str
    version: int
    out: str
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return asdict(self)


@dataclass(frozen=True)
class Score:
    """The scores of one k. None was not asked for, or has no value at this k."""

    k: int
    sse: float
    silhouette: float | None = None
    davies_bouldin: float | None = None
    calinski_harabasz: float | None = None
    gap: float | None = None
    aic: float | None = None
    bic: float | None = None
    cv: float | None = None
    hierarchy: float | None = None


@dataclass(frozen=True, repr=False)
class Choice(Printed):
    """The recommended k, with the scores of every k that was tried."""

    recommended_k: int
    reason: str
    #: Whether the rows group more than evenly spread ones would. None without the gap statistic.
    has_clusters: bool | None
    scores: tuple[Score, ...]
    picks: dict[str, int | None]
    rows: int
    skipped_rows: int
    #: How many points the silhouette, gap and cross-validation used, if not all.
    sampled_points: int | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    seconds: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return {**vars(self), "scores": [asdict(score) for score in self.scores]}


@dataclass(frozen=True)
class Placement:
    """One row in one pass."""

    #: The row's key, or its number if the source has none.
    key: Values
    values: Values
    #: To the centre of cluster 1, 2 and so on, in scaled units.
    distances: tuple[float, ...]
    cluster_id: int
    #: Its cluster in the pass before.
    previous_id: int | None

    @property
    def moved(self) -> bool:
        """Whether the row changed cluster in this pass."""
        return self.previous_id not in (None, self.cluster_id)


@dataclass(frozen=True)
class Step:
    """One assignment pass. Every tuple but `rows` has an item for cluster 1, 2 and so on."""

    iteration: int
    #: The centres that the rows were assigned to, in the columns' own units.
    centers: tuple[Values, ...]
    sizes: tuple[int, ...]
    #: In the first pass, every row.
    moved_rows: int
    sse: float
    new_centers: tuple[Values, ...]
    #: Empty unless the table is small.
    rows: tuple[Placement, ...]


@dataclass(frozen=True)
class Explanation:
    """Every pass of a fit. `result` is what `run --no-write` gives."""

    result: Result
    steps: tuple[Step, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        steps = [{**vars(step), "rows": [vars(row) for row in step.rows]} for step in self.steps]
        return {**self.result.to_dict(), "steps": steps, "notes": self.notes}


@dataclass(frozen=True)
class Loaded:
    """The table that a file was read into."""

    table: str
    rows: int
    #: Each column's type in the database.
    columns: dict[str, str]
    database: str
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return asdict(self)


@dataclass(frozen=True)
class Report:
    """Where a report was written, and its scores. One that is not defined is None."""

    model: str
    out: str
    rows: int
    k: int
    silhouette: float | None
    davies_bouldin: float | None
    explained_variance: float | None
    #: Whether the silhouette and the Davies-Bouldin index come from a sample.
    sampled: bool
    seconds: float
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return asdict(self)


@dataclass(frozen=True)
class StoredModel:
    """A model as `show` describes it."""

    model: str
    #: The options of `run` that differ from their defaults.
    definition: dict[str, Any]
    k: int
    rows: int
    key: tuple[str, ...]
    fitted_at: datetime
    in_use: bool
    #: How the latest run ended, or that it is running.
    status: str | None
    clusters: tuple[Cluster, ...]
    #: The tables that it wrote, those of `predict` too.
    tables: tuple[str, ...]
    #: The latest version, and its business date.
    version: int
    as_of: date

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return {**vars(self), "clusters": [cluster.to_dict() for cluster in self.clusters]}
