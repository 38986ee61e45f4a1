"""DuckDB's kernels for Euclidean scores, which take points and centres as lists.

A point's list begins with 1, so that its dot product with (|c|²/2, -c) is its score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kmeans_sql.backends.kernel import (
    Centers,
    Distance,
    Fits,
    Kernel,
    Kernels,
    LookupKernel,
    SumKernel,
    Workload,
)

#: A list plans faster than a sum. From the first number of dimensions that pays on a few rows, or
#: where the sums have more terms than stay in the cache. From the second it always runs faster.
MIN_DIMENSIONS = 5
ALWAYS_DIMENSIONS = 10
CACHED_TERMS = 200


@dataclass(frozen=True, kw_only=True)
class _OnLists(Kernel):
    workload: Workload

    def null_safe(self, cluster: str) -> str:
        # A list to score may hold no NULL, so `packed` fills them in.
        if not self.workload.gaps:
            return cluster
        return f"CASE WHEN {' + '.join(self.xs)} IS NOT NULL THEN {cluster} END"

    def packed(self, points: str) -> str:
        """The points with their list as the column `packed`, to follow FROM."""
        values = [f"COALESCE({x}, 0)" for x in self.xs] if self.workload.gaps else self.xs
        return f"(SELECT *, [1, {', '.join(values)}] AS packed FROM {points} AS points) AS points"

    def score(self, center: str) -> str:
        """SQL for the score of `packed` for a centre's list."""
        return f"{'list_inner_product' if self.dot_error else 'list_distance'}(packed, {center})"


@dataclass(frozen=True, kw_only=True)
class ListKernel(_OnLists, LookupKernel):
    """A column for each centre's score, as one function of two lists."""

    def own_distance(
        self, assign: Callable[[Sequence[str]], str], carried: Sequence[str], distance: Distance
    ) -> str:
        if not self.workload.straight:
            return super().own_distance(assign, carried, distance)
        centers = _as_points(self.workload.batch[0])
        return self.dialect.render(
            "distance_by_list", assigned=assign([*carried, "packed"]), centers=centers
        )

    def _expressions(self) -> list[str]:
        (centers,) = _lists(self.workload)
        return [self.score(self.dialect.macro("packed_literal", center)) for center in centers]

    def _points(self, points: str) -> str:
        return self.packed(points)


@dataclass(frozen=True, kw_only=True)
class StackKernel(_OnLists):
    """All of a point's scores in one list, so that the statement is as short for any k."""

    #: SQL for the list of all centres.
    stack: str

    @property
    def template(self) -> str:
        return "assign_stacked"


class DuckDBKernels(Kernels):
    """Lists where they are quicker, else sums."""

    sums = LookupKernel

    def batches(self, batch: Sequence[Centers], power: float) -> list[Fits]:
        # Stacks need not be equally long.
        return [dict(enumerate(batch))] if power == 2 else super().batches(batch, power)

    def fastest(self, workload: Workload) -> Kernel:
        if workload.power != 2 or not (workload.joined or workload.few_rows):
            return self.with_columns(workload)
        dialect = self.dialect
        lists = _lists(workload)
        return StackKernel(
            dialect=dialect,
            xs=workload.xs,
            dot_error=workload.dot_error,
            table=dialect.macro("stacks_table", lists) if workload.joined else None,
            workload=workload,
            stack="stack" if workload.joined else dialect.macro("packed_literal", lists[0]),
        )

    def with_columns(self, workload: Workload) -> SumKernel:
        sums = super().with_columns(workload)
        dimensions = len(workload.xs)
        slow_sums = not workload.dot_error or len(sums.ids) * dimensions > CACHED_TERMS
        least = MIN_DIMENSIONS if workload.few_rows or slow_sums else ALWAYS_DIMENSIONS
        if workload.power != 2 or dimensions < least:
            return sums
        return ListKernel(**vars(sums), workload=workload)


def _lists(workload: Workload) -> list[list[list[float]]]:
    """Each fit's centres as the lists that a point's list is scored against."""
    if not workload.dot_error:
        return list(map(_as_points, workload.batch))
    return [
        [[bias, *(-x for x in center)] for bias, center in zip(biases, centers, strict=True)]
        for biases, centers in zip(workload.biases, workload.batch, strict=True)
    ]


def _as_points(centers: Centers) -> list[list[float]]:
    return [[1.0, *center] for center in centers]
