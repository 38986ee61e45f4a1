"""The assignment kernel: how a backend writes "score these points against these centres".

A point's score for a centre is their distance, or the cheaper |c|²/2 - x·c, which ranks the centres
alike. All kernels give the same clusters. They differ in speed, so each backend chooses its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from kmeans_sql.names import numbered

if TYPE_CHECKING:
    from kmeans_sql.backends.dialect import Dialect

Center = tuple[float, ...]
Centers = tuple[Center, ...]
#: The centres of several fits, by their place in a batch.
Fits = dict[int, Centers]
#: Gives the SQL for a point's distance to a centre, from the SQL of that centre's coordinates.
Distance = Callable[[Sequence[str]], str]
#: A fit's centres can be the columns of one row, and engines limit those.
MAX_BATCH_COLUMNS = 900


@dataclass(frozen=True)
class Workload:
    """What one statement has to score."""

    #: The centres of each fit. All have as many, unless the backend's `batches` allows otherwise.
    batch: Sequence[Centers]
    #: Of the Minkowski distance.
    power: float
    #: For dot-product scores: the |c|²/2 of each fit's centres, and SQL for their rounding error.
    biases: Sequence[Sequence[float]] = ()
    dot_error: str = ""
    #: Whether the centres must come as a table that has a row for each `fit`.
    joined: bool = False
    #: Whether planning the statement costs more than its rows do.
    few_rows: bool = False
    #: Whether the distance that users see is the straight line, as it is not under cosine.
    straight: bool = True
    #: Whether a coordinate may be NULL.
    gaps: bool = False

    @property
    def xs(self) -> list[str]:
        """The names of the points' coordinates."""
        return numbered("x", len(self.batch[0][0]))


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """Centres as they stand in one statement."""

    dialect: Dialect
    xs: Sequence[str]
    #: SQL for the rounding error of a score. It is empty if the scores are distances.
    dot_error: str = ""
    #: The table of centres to join, with a row for each `fit`, unless they are literals.
    table: str | None = None

    @property
    def template(self) -> str:
        """The name of the template that assigns points with this kernel."""
        return "assign" if self.dot_error else "assign_by_distance"

    def null_safe(self, cluster: str) -> str:
        """Wrap the SQL of a point's cluster, so that it is NULL if a coordinate is."""
        return cluster


@dataclass(frozen=True, kw_only=True)
class SumKernel(Kernel):
    """The plain kernel: a column for each centre's score, written out as a sum."""

    #: What stands for each centre in the result, and the SQL of its coordinates.
    ids: Sequence[str]
    coordinates: Sequence[Sequence[str]]
    power: float = 2
    biases: Sequence[str] = ()

    @property
    def scores(self) -> list[str]:
        """The names of the score columns."""
        return [f"s{center}" for center in self.ids]

    def scored(self, points: str, columns: str) -> str:
        """A query for some `columns` of the points, and their scores."""
        scores = dict(zip(self.scores, self._expressions(), strict=True))
        context = {"columns": columns, "scores": scores, "table": self.table}
        return self.dialect.render("scores", points=self._points(points), **context)

    def own_distance(
        self, assign: Callable[[Sequence[str]], str], carried: Sequence[str], distance: Distance
    ) -> str:
        """The end of a SELECT: each point's `distance` to its own centre, and the FROM clause.

        `assign` gives the assignment, with the columns that it is asked to carry.
        """
        distances = list(map(distance, self.coordinates))
        return self.dialect.render(
            "distance_by_case", assigned=assign(carried), distances=distances
        )

    def _expressions(self) -> list[str]:
        macro = self.dialect.macro
        if not self.dot_error:
            return [macro("distance", self.xs, center, self.power) for center in self.coordinates]
        pairs = zip(self.coordinates, self.biases, strict=True)
        return [macro("dot_score", self.xs, center, bias) for center, bias in pairs]

    def _points(self, points: str) -> str:
        return f"{points} AS points"


class LookupKernel(SumKernel):
    """Looks each point's own centre up in a list, where a CASE over the centres is slow."""

    def own_distance(
        self, assign: Callable[[Sequence[str]], str], carried: Sequence[str], distance: Distance
    ) -> str:
        return self.dialect.render(
            "distance_by_lookup",
            assigned=assign(carried),
            columns=[*carried, *self.xs],
            axes=list(zip(*self.coordinates, strict=True)),
            distance=distance(numbered("c", len(self.xs))),
        )


@dataclass(frozen=True)
class Kernels:
    """A backend's choice of kernel. By default it always takes sums."""

    dialect: Dialect
    sums: ClassVar[type[SumKernel]] = SumKernel
    #: Whether the passes of a fit should join their centres, even where there is only one fit.
    always_joins: ClassVar[bool] = False

    def batches(self, batch: Sequence[Centers], power: float) -> list[Fits]:
        """Group the fits that can share a statement."""
        most = most_centers(batch)
        groups = defaultdict[int, Fits](dict)
        for place, centers in enumerate(batch):
            groups[len(centers) if len(centers) <= most else -place][place] = centers
        return list(groups.values())

    def fastest(self, workload: Workload) -> Kernel:
        """The quickest kernel for finding the nearest centre."""
        return self.with_columns(workload)

    def with_columns(self, workload: Workload) -> SumKernel:
        """The quickest kernel that gives each centre's score a column."""
        dialect = self.dialect
        k = len(workload.batch[0])
        dimensions = len(workload.xs)
        rows = [[x for center in centers for x in center] for centers in workload.batch]
        for row, biases in zip(rows, workload.biases, strict=False):
            row.extend(biases)
        if workload.joined:
            terms = numbered("c", len(rows[0]))
            table = dialect.macro("centers_table", rows, terms)
        else:
            terms = list(map(dialect.number, rows[0]))
            table = None
        return self.sums(
            dialect=dialect,
            xs=workload.xs,
            dot_error=workload.dot_error,
            table=table,
            ids=numbered("", k),
            coordinates=[terms[j * dimensions : (j + 1) * dimensions] for j in range(k)],
            power=workload.power,
            biases=terms[k * dimensions :],
        )


def most_centers(batch: Sequence[Centers]) -> int:
    """The most centres that a fit can have as the columns of one row, with their biases."""
    return MAX_BATCH_COLUMNS // (len(batch[0][0]) + 1)
