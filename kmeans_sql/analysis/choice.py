"""What `choose_k` returns, and the methods that it compares."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from kmeans_sql import parsing
from kmeans_sql.options import MAX_CLUSTERS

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
MAX_CANDIDATES = 50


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


@dataclass(frozen=True)
class Choice:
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


def finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def read_candidates(value: Any) -> tuple[int, ...]:
    """Values of k from "2-10", "2,4,8", a number, a range or a list."""
    whole, found = parsing.whole(1, MAX_CLUSTERS), set[int]()
    try:
        for item in value if isinstance(value, range | list | tuple) else str(value).split(","):
            low, dash, high = str(item).partition("-")
            first, last = whole(low), whole(high if dash else low)
            if first > last:
                raise ValueError
            found.update(range(first, last + 1))
    except ValueError:
        found.clear()
    if not 0 < len(found) <= MAX_CANDIDATES:
        raise ValueError(
            f"a range such as 2-10 or a list such as 10,20,40: at most {MAX_CANDIDATES} values "
            f"from 1 to {MAX_CLUSTERS}"
        )
    return tuple(sorted(found))


def read_methods(value: Any) -> tuple[str, ...]:
    asked = {name.strip().lower().replace("-", "_") for name in parsing.names(value)}
    if not asked or not asked <= METHODS.keys():
        raise ValueError(f"some of {', '.join(METHODS)}")
    return tuple(name for name in METHODS if name in asked)
