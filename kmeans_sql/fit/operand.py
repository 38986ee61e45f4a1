"""The forms that centres take in a statement. All give the same clusters; they differ in speed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, starmap

from kmeans_sql.fit.metric import Centers, Metric
from kmeans_sql.names import numbered
from kmeans_sql.sql.dialect import Dialect

#: Distances that agree to this fraction of the coordinates' size are tied, and sums are equal.
ROUNDING = 2.0**-44
#: A dot product cancels. It is used while its error is under this fraction of the squared gap
#: between the closest centres.
MAX_DOT_ERROR = 2e-8
#: A packed score plans faster than a sum. From the first number of dimensions that pays on a few
#: rows, or where the sums would outgrow the cache. From the second it always runs faster.
MIN_PACKED, ALWAYS_PACKED = 5, 10
#: Unless they are stacked, a fit's centres are the columns of one row, and engines limit those.
MAX_BATCH_COLUMNS = 900

Fits = dict[int, Centers]


@dataclass(frozen=True)
class Operand:
    """Centres as SQL: literals, or the columns of a `table` that has a row for each `fit`."""

    #: A term for each axis of each centre, or one for each centre if they are packed.
    coordinates: Sequence[Sequence[str]]
    #: The rounding error of a score, if scores are dot products and not distances.
    rounding: str = ""
    #: |c|²/2 for each centre of a dot product. A packed centre begins with it.
    biases: Sequence[str] = ()
    table: str | None = None
    #: What stands for each centre, if not its position.
    ids: Sequence[str] = ()
    #: The number of dimensions, if each centre is packed into one list.
    packed: int = 0
    #: One list of all the packed centres, in place of `coordinates`.
    stack: str = ""


def sharing(dialect: Dialect, metric: Metric, batch: Sequence[Centers]) -> list[Fits]:
    """The fits that can share a statement, by their place in the batch."""
    if _stacks(dialect, metric):
        return [dict(enumerate(batch))]
    widest, groups = MAX_BATCH_COLUMNS // (len(batch[0][0]) + 1), defaultdict[int, Fits](dict)
    padded = min(max(map(len, batch)), widest) if dialect.slow_statements else 0
    for place, centers in enumerate(batch):
        # A repeated centre gets no points, since a tie goes to the first.
        centers += centers[:1] * (padded - len(centers))
        groups[len(centers) if len(centers) <= widest else -place][place] = centers
    return list(groups.values())


def _stacks(dialect: Dialect, metric: Metric) -> bool:
    return dialect.packs_points and metric.power == 2


def operand(
    dialect: Dialect,
    metric: Metric,
    batch: Sequence[Centers],
    rows: float,
    *,
    apart: bool = False,
    distances: bool = False,
    joined: bool = False,
) -> Operand:
    """The centres of one fit as literals, or those of several as a table, to score so many rows.

    With `apart`, each centre has a score column. With `distances`, the scores are never dot
    products. With `joined`, even one fit is a table.
    """
    k, dimensions = len(batch[0]), len(batch[0][0])
    dot = metric.euclidean and not distances and all(map(_well_conditioned, batch))
    rounding = dialect.number(max(len(c) * _rounding(c) for c in batch)) if dot else ""
    joined = joined or len(batch) > 1
    if _stacks(dialect, metric):
        few = rows <= dialect.cheap_rows
        lists = [pack(centers, dot) for centers in batch]
        if not apart and (joined or few):
            table = dialect.macro("stacks_table", lists) if joined else None
            stack = "stack" if joined else dialect.macro("packed_literal", lists[0])
            return Operand((), rounding, table=table, packed=dimensions, stack=stack)
        if dimensions >= (MIN_PACKED if few or not dot or k * dimensions > 200 else ALWAYS_PACKED):
            packed = [[dialect.macro("packed_literal", center)] for center in lists[0]]
            return Operand(packed, rounding, packed=dimensions)
    values = [
        [x for c in centers for x in c] + (_biases(centers) if dot else []) for centers in batch
    ]
    terms = numbered("c", len(values[0])) if joined else list(map(dialect.number, values[0]))
    return Operand(
        [terms[j * dimensions : (j + 1) * dimensions] for j in range(k)],
        rounding,
        biases=terms[k * dimensions :],
        table=dialect.macro("centers_table", values, terms) if joined else None,
    )


def pack(centers: Centers, dot: bool = False) -> list[list[float]]:
    """A packed point begins with 1, so its dot product with (bias, -c) is its score."""
    if not dot:
        return [[1.0, *center] for center in centers]
    return [[bias, *(-x for x in c)] for bias, c in zip(_biases(centers), centers, strict=True)]


def _biases(centers: Centers) -> list[float]:
    # Each later centre is handicapped by one more rounding error, so that it loses a tie.
    error = _rounding(centers)
    return [math.hypot(*c) ** 2 / 2 + place * error for place, c in enumerate(centers)]


def _rounding(centers: Centers) -> float:
    return ROUNDING * max(starmap(math.hypot, centers)) ** 2


def _well_conditioned(centers: Centers) -> bool:
    gap = min(starmap(math.dist, combinations(centers, 2)), default=0)
    return 1e-90 < len(centers) * _rounding(centers) <= MAX_DOT_ERROR * gap**2
