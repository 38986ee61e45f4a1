"""The driver's statements for one iteration, with centres that a procedure supplies."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_sql.fit.assignment import assign
from kmeans_sql.fit.metric import Metric
from kmeans_sql.fit.operand import ROUNDING, Operand
from kmeans_sql.procedures.indentation import tidy
from kmeans_sql.sql.dialect import Dialect


@dataclass(frozen=True)
class Steps:
    """`assigned` is each point with its `cluster` and `cost`. The other steps take it, or a
    marker that stands for it."""

    dialect: Dialect
    xs: Sequence[str]
    assigned: str
    weighted: bool = False
    #: Further columns that the update averages.
    averaged: Sequence[str] = ()

    def update(self, assigned: str, measure: bool = False) -> str:
        return self.dialect.render(
            "update",
            assigned=assigned,
            xs=[*self.xs, *self.averaged],
            weighted=self.weighted,
            measure=measure,
            batch=False,
        )

    def fold(self, assigned: str) -> str:
        return self.dialect.render("fold", assigned=assigned, xs=self.xs, weighted=self.weighted)

    def farthest(self, assigned: str, count: int | str, squared: bool = True) -> str:
        shape = {"count": count, "distinct": True, "squared": squared, "rounding": ROUNDING}
        return self.dialect.render("farthest", assigned=assigned, xs=self.xs, **shape)


def centers_as(
    dialect: Dialect, spelling: str, ids: Sequence[str], xs: Sequence[str], table: str | None = None
) -> Operand:
    """Centres that are spelled such as `c{id}_{axis}`: variables, or the columns of a pivot of
    `table`, which has a row for each centre."""
    axes = range(1, len(xs) + 1)
    pivot = table and dialect.render("procedures/pivot", centers=table, ids=ids, xs=xs)
    coordinates = [[spelling.format(id=i, axis=axis) for axis in axes] for i in ids]
    return Operand(coordinates, table=pivot, ids=ids)


def example_steps(dialect: Dialect, xs: Sequence[str], k: int) -> str:
    """One iteration as a script to read, or to run by hand."""
    centers = centers_as(dialect, "c{id}_{axis}", [str(i + 1) for i in range(k)], xs, "centers")
    steps = Steps(dialect, xs, assign(dialect, Metric(), "points", centers, measure=True))
    return dialect.render(
        "procedures/steps",
        k=k,
        xs=xs,
        assigned=tidy(steps.assigned),
        update=tidy(steps.update(steps.assigned, measure=True)),
        farthest=tidy(steps.farthest(steps.assigned, 1)),
    )
