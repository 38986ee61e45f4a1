"""What `explain` returns."""

from dataclasses import dataclass
from typing import Any

from kmeans_sql.results.result import Result

Values = dict[str, Any]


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
    """`result` is what `run --no-write` gives."""

    result: Result
    steps: tuple[Step, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        steps = [{**vars(step), "rows": [vars(row) for row in step.rows]} for step in self.steps]
        return {**self.result.to_dict(), "steps": steps, "notes": self.notes}
