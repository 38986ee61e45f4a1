"""What `predict` returns."""

from dataclasses import asdict, dataclass
from typing import Any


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
        return {name: value for name, value in vars(self).items() if value not in (None, {}, ())}


@dataclass(frozen=True)
class Share:
    id: int
    label: str
    size: int


@dataclass(frozen=True)
class Scored:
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
        return asdict(self)
