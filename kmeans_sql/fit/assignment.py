"""The SELECT that gives each point its nearest centre."""

from collections.abc import Sequence

from kmeans_sql.fit.margin import Margin
from kmeans_sql.fit.metric import Metric
from kmeans_sql.fit.operand import ROUNDING, Operand
from kmeans_sql.names import numbered
from kmeans_sql.sql.dialect import Dialect


def assign(
    dialect: Dialect,
    metric: Metric,
    points: str,
    centers: Operand,
    carry: Sequence[str] = (),
    measure: bool = False,
    margin: Margin | str | None = None,
    gaps: bool = False,
) -> str:
    """The points' coordinates and `carry` columns, with `cluster`. See `assign.sql`.

    A `margin` that is text is a variable of a procedure. With `gaps`, a coordinate may be NULL,
    and then so is the cluster.
    """
    xs = numbered("x", centers.packed or len(centers.coordinates[0]))
    return dialect.render(
        "assign_stacked" if centers.stack else "assign",
        metric=metric,
        points=points,
        centers=centers,
        xs=xs,
        columns=", ".join(["fit"] * bool(centers.table) + [*carry, *xs]),
        measure=measure,
        margin=margin.width if isinstance(margin, Margin) else margin,
        allowances=margin.allowances if isinstance(margin, Margin) else (),
        gaps=gaps,
        rounding=ROUNDING,
    )
