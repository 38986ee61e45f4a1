"""Setting up and comparing the state of a model."""

import numpy as np

GROUPS = [0, 1, 2, 3, 10, 11, 12, 13, 100, 101]
LABELS = ["Bronze", "Prata", "Ouro"]


def reload(box, values, ids=None, name="points"):
    """Replace the rows of a table made by `box.points`."""
    box.sql(f"DELETE FROM {{{name}}}")
    rows = [[None if v is None else float(v) for v in np.atleast_1d(row)] for row in values]
    ids = range(len(rows)) if ids is None else ids
    box.db.engine.insert(
        box.table(name),
        box.columns(name),
        ([None if i is None else int(i), *row] for i, row in zip(ids, rows, strict=True)),
    )


def published(box, model="points"):
    """Everything that a reader or the next refresh would see."""
    tables = [f"{model}_{role}" for role in ("clusters", "centroids", "moves")]
    tables += ["kmeans_models", "kmeans_clusters", "kmeans_centers", "kmeans_tables"]
    present = box.tables()
    return {table: sorted(map(repr, box.read(table))) for table in tables if table in present}


def statuses(box, model="points"):
    return [run.status for run in reversed(box.db.runs(model))]
