"""What a run returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

from kmeans_sql.model import Model


@dataclass(frozen=True)
class Cluster:
    id: int
    label: str
    size: int
    #: In the user's terms, by column.
    center: dict[str, float | str]
    sse: float
    description: str
    #: With --center medoid, the key of the row that is the centre.
    medoid: dict[str, Any] | None = None

    @property
    def medoid_key(self) -> str | None:
        return ", ".join(map(str, self.medoid.values())) if self.medoid else None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Result:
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

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        values = {name: value for name, value in vars(self).items() if name != "fitted"}
        return {**values, "clusters": [cluster.to_dict() for cluster in self.clusters]}
