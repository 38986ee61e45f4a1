"""The assignment step: the SELECT that gives each point its nearest centre.

The SQL is `sql/assign.sql`, with the scores of the backend's kernel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, starmap

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.kernel import Centers, Kernel, SumKernel, Workload
from kmeans_sql.cluster.metric import Metric

#: Distances that agree to this fraction of the coordinates' size are tied, and sums are equal.
ROUNDING = 2.0**-44
#: A dot product cancels. It is used while its error is under this fraction of the squared gap
#: between the closest centres.
MAX_DOT_ERROR = 2e-8


def assign(
    kernel: Kernel, metric: Metric, points: str, carry: Sequence[str] = (), measure: bool = False
) -> str:
    """A query for the points' coordinates and `carry` columns, with `cluster`.

    To `measure` is to add each point's `cost`.
    """
    dialect = kernel.dialect
    cost = metric.cost(dialect, kernel.xs, "best", bool(kernel.dot_error)) if measure else None
    context = {"points": points, "columns": _columns(kernel, carry), "rounding": ROUNDING}
    return dialect.render(kernel.template, kernel=kernel, cost=cost, **context)


def workload(
    dialect: Dialect,
    metric: Metric,
    batch: Sequence[Centers],
    *,
    distances: bool = False,
    joined: bool = False,
    few_rows: bool = False,
    gaps: bool = False,
) -> Workload:
    """Describe the scoring of a batch of fits, for the backend to choose a kernel.

    Scores are dot products where those are exact enough, unless `distances` are asked for.
    """
    biases: Sequence[Sequence[float]] = ()
    error = ""
    if metric.euclidean and not distances and all(map(_well_conditioned, batch)):
        biases = list(map(_biases, batch))
        error = dialect.number(max(len(centers) * _dot_error(centers) for centers in batch))
    joined = joined or len(batch) > 1
    return Workload(
        batch, metric.power, biases, error, joined, few_rows, not metric.unit_length, gaps
    )


@dataclass(frozen=True)
class Bound:
    """How far centres may move before a pruned point can change cluster.

    Any two centres may together move by `width`, times the mean of their `speeds` if given.
    """

    width: float
    speeds: tuple[float, ...] = ()

    @property
    def allowances(self) -> list[float]:
        """Each centre's part of the bound, or nothing if all have the same."""
        return [self.width * speed / 2 for speed in self.speeds]

    def holds(self, metric: Metric, before: Centers, after: Centers) -> bool:
        """Whether the centres have moved less than the bound."""
        moves = zip(before, after, self.allowances or [self.width / 2] * len(before), strict=True)
        return sum(sorted(metric.between(a, b) - allowed for a, b, allowed in moves)[-2:]) < 0


def assign_with_rival(
    kernel: SumKernel, metric: Metric, points: str, carry: Sequence[str], bound: Bound | str
) -> str:
    """Like `assign`, with a `rival` that differs from `cluster` if it is within the bound.

    A `bound` that is text is a variable of a procedure.
    """
    dialect = kernel.dialect
    error = kernel.dot_error
    best = dialect.macro("least", kernel.scores)
    tied = dialect.macro("tie_reach", best, kernel.xs, ROUNDING)
    # A dot score grows with the distance at a rate of that distance.
    distance = f"SQRT(ABS({metric.cost(dialect, kernel.xs, best, is_dot=True)}) + {error})"
    limits = ["reach"] * len(kernel.ids)
    if isinstance(bound, str):
        terms = {"reach": f"{tied} + {bound}"}
    elif bound.allowances:
        # The bound between two centres is the sum of their allowances. `own` is the nearest's.
        allowances = list(map(dialect.number, bound.allowances))
        terms = {"own": dialect.macro("first_least", kernel.scores, allowances)}
        if error:
            terms["slope"] = f"{distance} + {dialect.number(max(bound.allowances))}"
            terms["reach"] = f"{best} + {error}"
            limits = [f"reach + (own + {allowance}) * slope" for allowance in allowances]
        else:
            terms["reach"] = tied
            limits = [f"reach + own + {allowance}" for allowance in allowances]
    elif error:
        width = dialect.number(bound.width)
        rest = dialect.number(bound.width * bound.width / 2)
        terms = {"reach": f"{best} + {width} * {distance}\n            + ({rest} + {error})"}
    else:
        terms = {"reach": f"{tied} + {dialect.number(bound.width)}"}
    return dialect.render(
        "assign_with_rival",
        kernel=kernel,
        points=points,
        columns=_columns(kernel, carry),
        terms=terms,
        limits=dict(zip(kernel.ids, limits, strict=True)),
    )


def _columns(kernel: Kernel, carry: Sequence[str]) -> str:
    fit = ["fit"] if kernel.table else []
    return ", ".join([*fit, *carry, *kernel.xs])


def _biases(centers: Centers) -> list[float]:
    # Each later centre is handicapped by one more rounding error, so that it loses a tie.
    error = _dot_error(centers)
    return [math.hypot(*c) ** 2 / 2 + place * error for place, c in enumerate(centers)]


def _dot_error(centers: Centers) -> float:
    return ROUNDING * max(starmap(math.hypot, centers)) ** 2


def _well_conditioned(centers: Centers) -> bool:
    gap = min(starmap(math.dist, combinations(centers, 2)), default=0)
    return 1e-90 < len(centers) * _dot_error(centers) <= MAX_DOT_ERROR * gap**2
