"""The driver's statements for one iteration, with centres that a procedure supplies."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.kernel import SumKernel
from kmeans_sql.cluster.assign import ROUNDING, assign
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.procedures.script import tidy


@dataclass(frozen=True)
class Steps:
    """Lloyd's steps for a procedure. `assigned` is each point with its `cluster` and `cost`.

    The other steps take that query, or a marker that stands for it.
    """

    dialect: Dialect
    xs: Sequence[str]
    assigned: str
    weighted: bool = False
    #: Further columns that the update averages.
    averaged: Sequence[str] = ()

    def update(self, assigned: str, measure: bool = False) -> str:
        """A query for each cluster's weight and mean."""
        return self.dialect.render(
            "update",
            assigned=assigned,
            xs=[*self.xs, *self.averaged],
            weighted=self.weighted,
            measure=measure,
            batch=False,
        )

    def compress(self, assigned: str) -> str:
        """A query for the rows that can still move, and a weighted row for each cluster's rest."""
        return self.dialect.render(
            "compress", assigned=assigned, xs=self.xs, weighted=self.weighted
        )

    def farthest(self, assigned: str, count: int | str, squared: bool = True) -> str:
        """A query for the points that are farthest from their centres."""
        shape = {"count": count, "distinct": True, "squared": squared, "rounding": ROUNDING}
        return self.dialect.render("farthest", assigned=assigned, xs=self.xs, **shape)


def spelled_kernel(
    dialect: Dialect,
    spelling: str,
    ids: Sequence[str],
    xs: Sequence[str],
    table: str | None = None,
    power: float = 2,
) -> SumKernel:
    """A kernel on centres that are spelled such as `c{id}_{axis}`.

    They are variables, or the columns of a pivot of `table`, which has a row for each centre.
    """
    axes = range(1, len(xs) + 1)
    pivot = table and dialect.render("procedures/pivot", centers=table, ids=ids, xs=xs)
    coordinates = [[spelling.format(id=i, axis=axis) for axis in axes] for i in ids]
    return SumKernel(
        dialect=dialect, xs=xs, table=pivot, ids=ids, coordinates=coordinates, power=power
    )


def example_steps(dialect: Dialect, xs: Sequence[str], k: int) -> str:
    """One iteration as a script to read, or to run by hand."""
    kernel = spelled_kernel(dialect, "c{id}_{axis}", [str(i + 1) for i in range(k)], xs, "centers")
    steps = Steps(dialect, xs, assign(kernel, Metric(), "points", measure=True))
    return dialect.render(
        "procedures/steps",
        k=k,
        xs=xs,
        assigned=tidy(steps.assigned),
        update=tidy(steps.update(steps.assigned, measure=True)),
        farthest=tidy(steps.farthest(steps.assigned, 1)),
    )
