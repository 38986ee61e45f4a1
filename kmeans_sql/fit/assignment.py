"""The SELECT that gives each point its nearest centre, and the forms that its centres take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from kmeans_sql.fit.metric import Centers, Metric
from kmeans_sql.names import numbered
from kmeans_sql.sql.dialect import Dialect

#: Distances that agree to this fraction of the coordinates' size are tied.
ROUNDING = 2.0**-44
#: A dot product cancels. It is used while its error is under this fraction of the squared gap
#: between the closest centres.
MAX_DOT_ERROR = 2e-8
#: A packed distance always plans faster than a sum. From the first number of dimensions that pays
#: on a few rows, or where the sums would outgrow the cache. From the second it always runs faster.
MIN_PACKED, ALWAYS_PACKED = 5, 10


@dataclass(frozen=True)
class Operand:
    """Centres as SQL: literals, or the columns of a `table` that has a row for each `fit`."""

    coordinates: Sequence[Sequence[str]]
    #: |c|²/2 for each centre and the rounding error of a score, if scores are dot products.
    biases: Sequence[str] = ()
    rounding: str = ""
    table: str | None = None
    #: What stands for each centre, if not its position.
    ids: Sequence[str] = ()
    #: The number of dimensions, if each centre is packed into one array.
    packed: int = 0


def operand(
    dialect: Dialect,
    metric: Metric,
    batch: Sequence[Centers],
    rows: float | None = None,
    distances: bool = False,
    joined: bool = False,
) -> Operand:
    """The centres of one fit as literals, or those of several fits with one k as a table.

    Given the number of `rows` to be scored, it may pack the centres. With `distances`, the scores
    are never dot products. With `joined`, even one fit is a table.
    """
    k, dimensions = len(batch[0]), len(batch[0][0])
    dot = metric.euclidean and not distances and all(map(_well_conditioned, batch))
    packed = False
    if rows is not None and dialect.packs_points and metric.power == 2:
        quick = rows * len(batch) <= 2 * dialect.cheap_rows or not dot or k * dimensions > 200
        packed = dimensions >= (MIN_PACKED if quick else ALWAYS_PACKED)
    dot, width = dot and not packed, 1 if packed else dimensions
    table = None
    if len(batch) > 1 or joined:
        values = [[*map(list, centers)] if packed else _values(centers, dot) for centers in batch]
        terms = numbered("c", len(values[0]))
        table = dialect.macro("centers_table", values, terms)
    elif packed:
        terms = [dialect.macro("packed_literal", center) for center in batch[0]]
    else:
        terms = [dialect.number(value) for value in _values(batch[0], dot)]
    return Operand(
        coordinates=[terms[j * width : (j + 1) * width] for j in range(k)],
        biases=terms[k * width :],
        rounding=dialect.number(k * max(map(_rounding, batch))) if dot else "",
        table=table,
        packed=dimensions * packed,
    )


def assign(
    dialect: Dialect,
    metric: Metric,
    points: str,
    centers: Operand,
    carry: Sequence[str] = (),
    measure: bool = False,
    margin: float | None = None,
) -> str:
    """The points' coordinates and `carry` columns, with `cluster`. See `assign.sql`."""
    return dialect.render(
        "assign",
        metric=metric,
        points=points,
        centers=centers,
        xs=numbered("x", centers.packed or len(centers.coordinates[0])),
        carry=list(carry),
        measure=measure,
        margin=margin,
        rounding=ROUNDING,
    )


def _values(centers: Centers, dot: bool) -> list[float]:
    values = [coordinate for center in centers for coordinate in center]
    if dot:
        # Each later centre is handicapped by one more rounding error, so that it loses a tie.
        error = _rounding(centers)
        values += [math.hypot(*c) ** 2 / 2 + place * error for place, c in enumerate(centers)]
    return values


def _rounding(centers: Centers) -> float:
    return ROUNDING * max(math.hypot(*center) for center in centers) ** 2


def _well_conditioned(centers: Centers) -> bool:
    gap = min((math.dist(a, b) for a, b in combinations(centers, 2)), default=0)
    return 1e-90 < len(centers) * _rounding(centers) <= MAX_DOT_ERROR * gap**2
