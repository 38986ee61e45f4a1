"""DIST and ST_KMEANS, for any number of columns."""

import re
from collections.abc import Sequence
from functools import partial

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.cluster.assign import assign, assign_with_rival
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.data.features import TINY
from kmeans_sql.data.scaling import MAX_VALUE
from kmeans_sql.errors import InputError
from kmeans_sql.names import numbered
from kmeans_sql.options import MAX_CLUSTERS
from kmeans_sql.procedures.lloyd import Steps, spelled_kernel
from kmeans_sql.procedures.script import Place, Script, tidy

#: The centres become the columns of one row, and SQL Server selects at most 4,096.
MAX_COORDINATES = 4_000
#: Past this, DuckDB takes minutes to plan the macro.
MAX_DIMS = 200
#: Lloyd's iterations always end, but for rounding. This guards against that.
MAX_PASSES = 10_000
FIRST = "\x01"
STAND_INS = (FIRST, "\x02")


def classic_names(dialect: Dialect, dims: int) -> list[str]:
    """The distance function and the procedure. Those for two columns have no number."""
    suffix = "" if dims == 2 else dims
    return [dialect.render("procedures/name", name=f"{n}{suffix}") for n in ("dist", "st_kmeans")]


def classic_installer(place: Place, dims: int = 2) -> Script:
    """The script that installs DIST and ST_KMEANS for so many columns."""
    dialect = place.dialect
    if dims > (most := min(MAX_DIMS, dialect.max_arguments // 2)):
        raise InputError(
            f"Procedures on this database take at most {most} columns. "
            "Lower --dims, or use `kmeans-sql run`."
        )
    dist, name = names = classic_names(dialect, dims)
    xs = numbered("x", dims)
    max_k = min(MAX_CLUSTERS, MAX_COORDINATES // dims)
    a, b = (["x1", "y1"], ["x2", "y2"]) if dims == 2 else (numbered("a", dims), numbered("b", dims))

    procedure = place.render(
        "st_kmeans",
        name=name,
        dims=range(1, dims + 1),
        xs=xs,
        vs=numbered("v", dims),
        outputs=["x", "y"] if dims == 2 else xs,
        lloyd=partial(patterns, dialect, dims),
        tiny=TINY,
        max_value=f"{MAX_VALUE:g}",
        max_k=max_k,
        max_passes=MAX_PASSES,
        errors=_errors(max_k),
    )
    prepare = place.render("prepare", names=names, name=name, dist=dist, a=a, b=b)
    title = f"Installs {dist} and {name}, or upgrades them in place."
    return Script(dialect, title, names, [prepare, procedure])


def patterns(
    dialect: Dialect,
    dims: int,
    points: str,
    spelling: str,
    table: str | None = None,
    averaged: Sequence[str] = (),
    weighted: bool = False,
    bound: str | None = None,
) -> Steps:
    """The steps for any k."""
    xs = numbered("x", dims)
    kernel = spelled_kernel(dialect, spelling, STAND_INS, xs, table)
    weight = ["w"] if weighted else []
    if bound is None:
        carry = [*weight, *numbered("v", dims), *averaged]
        assigned = assign(kernel, Metric(), points, carry, measure=True)
    else:
        assigned = assign_with_rival(kernel, Metric(), points, [*weight, *averaged], bound)
    return Steps(dialect, xs, tidy(as_pattern(assigned)), weighted, averaged)


def _errors(max_k: int) -> dict[str, object]:
    """The messages. Those that take values are given each dialect's placeholders."""
    return {
        "bad_k": f"k must be a whole number from 1 to {max_k}.",
        "bad_centers": "The last argument is 0 for the rows, or 1 for the centres.",
        "no_table": "There is no table or view {}. Check its spelling and its schema.".format,
        "no_column": "There is no column {} in {}. Check its spelling.".format,
        "no_number": "The column {} is not a number. Cast it in a view, or choose another.".format,
        "too_large": f"Some values are beyond {MAX_VALUE:g}. Scale them down in a view.",
        "too_few": "Cannot form {} clusters: {} has only {} distinct points. Lower k.".format,
        "unsettled": f"Rows were still moving after {MAX_PASSES} iterations. Try another k.",
    }


def as_pattern(sql: str) -> str:
    """The driver's assignment for a k that is known only when a procedure runs.

    `assign.sql` spells out every centre, which is what makes it fast. So it is rendered for two
    stand-ins, and each pair of copies becomes one part in braces, with `?` for the centre's number:

        CASE WHEN s1 <= reach THEN 1 WHEN s2 <= reach THEN 2 END
        CASE {WHEN s? <= reach THEN ?} END

    A procedure joins k copies of each part with spaces, and drops the comma that may end the last.
    Where the centres are listed from the last to the first, their number is `!` instead.
    """
    pattern = ""
    while FIRST in sql:
        one, other = sorted(STAND_INS, key=sql.index)
        start = sql.index(one)
        second = sql.index(other)
        end = sql.rindex(one, 0, second) + 1
        # What lies between two copies closes the first, separates them and opens the second.
        closing, separator, opening = re.split(r"(,\s*|\s+)", sql[end:second], maxsplit=1)
        part = opening + sql[start:end] + closing
        before, found, sql = sql.partition(part + separator + part.replace(one, other))
        assert found, "assign.sql must say the same of each centre"
        number = "?" if one == FIRST else "!"
        pattern += before + "{" + part.replace(one, number) + separator.strip() + "}"
    return pattern + sql
