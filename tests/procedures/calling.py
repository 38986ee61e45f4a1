"""Calling the installed routines as a user at each engine's prompt would."""

import numpy as np

from tests.engines.mssql import is_babelfish
from tests.support import reference


def routine(box, name):
    return f"{box.schema}.{name}" if box.schema else name


def call(box, model="m", force=False, frozen=False, as_of=None):
    """Run a model's compiled refresh, naming only the arguments that are given."""
    name = routine(box, box.dialect.quote(f"{model}_refresh"))
    yes, form = ("1", "@{} = {}") if box.name == "mssql" else ("true", "{} => {}")
    given = {"force": force and yes, "frozen": frozen and yes, "as_of": as_of and f"'{as_of}'"}
    arguments = ", ".join(form.format(*pair) for pair in given.items() if pair[1])
    box.db.engine.query(
        f"EXEC {name} {arguments}" if box.name == "mssql" else f"CALL {name}({arguments})"
    )


def nameable(box, names):
    """Babelfish misreads a name that holds a closing bracket or a quote."""
    limited = box.name == "mssql" and is_babelfish()
    return [name.translate(str.maketrans("]'\"", ")+-")) if limited else name for name in names]


def st_kmeans(box, table, cols, k, centers=None, exact=False):
    """`table` is in the sandbox, unless it is to be passed on `exact`ly."""
    name = routine(box, "ST_KMEANS" + ("" if len(cols) == 2 else str(len(cols))))
    values = [table if exact else box.ref(table), *cols, k, *[centers] * (centers is not None)]
    arguments = ", ".join(map(box.dialect.literal, values))
    call = (
        f"EXEC {name} {arguments}" if box.name == "mssql" else f"SELECT * FROM {name}({arguments})"
    )
    return box.db.engine.query(call)


def classic(points, k):
    """The documented method in NumPy: the centres by class, and each point's class."""
    points = np.asarray(points, float)
    widest = np.ptp(points, axis=0).argmax()
    ordered = points[np.lexsort((*points.T[::-1], points[:, widest]))]
    fit = reference.lloyd(points, [part.mean(axis=0) for part in np.array_split(ordered, k)])
    order = np.lexsort((*fit.centers.round(9).T[::-1], fit.centers.sum(axis=1).round(9)))
    return fit.centers[order], order.argsort()[fit.labels] + 1
