"""Setting up and comparing the state of a model."""

from datetime import date, timedelta

import numpy as np
import pytest

from kmeans_sql import GateError, KMeansError
from tests.procedures.calling import call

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
    tables = [f"{model}_{role}" for role in ("clusters", "centroids", "moves", "cluster_history")]
    tables += ["kmeans_models", "kmeans_clusters", "kmeans_centers", "kmeans_tables"]
    tables += [f"kmeans_version{name}" for name in ("s", "_clusters", "_groups", "_centers")]
    present = box.tables()
    return {table: sorted(map(repr, box.read(table))) for table in tables if table in present}


def listed_moves(box, table="points_moves"):
    """The keys and clusters in a table of moves, without their version and date."""
    return [row[:-2] for row in box.read(table)]


def snapshot(box, model="points", key="id"):
    """Each key that has a segment now, with its number and label."""
    rows = box.read(f"{model}_clusters", f"{key}, cluster_id, cluster_label")
    return [row for row in rows if row[-1] is not None]


def day(number):
    """The business date of a night."""
    return date(2024, 3, 1) + timedelta(number)


def statuses(box, model="points"):
    return [run.status for run in reversed(box.db.runs(model))]


class Nights:
    """Refreshes a model in one `way`: by the command, or by its procedure, which this installs."""

    def __init__(self, box, way, model="points"):
        self.box, self.way, self.model = box, way, model
        if way == "procedure":
            box.db.install(model=model)

    def refresh(self, force=False, by=None, **night):
        """`by` is another connection. Returns the run's record."""
        box = by or self.box
        if self.way == "procedure":
            call(box, self.model, force, **night)
        else:
            box.db.refresh(self.model, force=force, **night)
        return box.db.runs(self.model)[0]

    def fails(self, match, by=None, force=False, error=KMeansError, **night):
        """Expect an error that leaves everything as it was, and return the run's record."""
        before = published(self.box, self.model)
        with pytest.raises(error if self.way == "command" else KMeansError, match=match):
            self.refresh(force, by, **night)
        assert published(self.box, self.model) == before
        return self.box.db.runs(self.model)[0]

    def refused(self, match, by=None, **night):
        assert self.fails(match, by, error=GateError, **night).status == "refused"
