"""What a refresh returns."""

from dataclasses import dataclass
from typing import Any

from kmeans_sql.results.result import Result


@dataclass(frozen=True)
class Refreshed(Result):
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
        values = super().to_dict()
        for cluster in values["clusters"]:
            cluster["drift"] = self.drift[cluster["id"]]
        return values
