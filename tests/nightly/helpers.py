"""Setting up and comparing the state of a model."""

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
    tables = [f"{model}_{role}" for role in ("clusters", "centroids", "moves")]
    tables += ["kmeans_models", "kmeans_clusters", "kmeans_centers", "kmeans_tables"]
    present = box.tables()
    return {table: sorted(map(repr, box.read(table))) for table in tables if table in present}


def statuses(box, model="points"):
    return [run.status for run in reversed(box.db.runs(model))]


class Nights:
    """Refreshes a model in one `way`: by the command, or by its procedure, which this installs."""

    def __init__(self, box, way, model="points"):
        self.box, self.way, self.model = box, way, model
        if way == "procedure":
            box.db.install(model=model)

    def refresh(self, force=False, by=None):
        """`by` is another connection. Returns the run's record."""
        box = by or self.box
        if self.way == "procedure":
            call(box, self.model, force)
        else:
            box.db.refresh(self.model, force=force)
        return box.db.runs(self.model)[0]

    def fails(self, match, by=None, force=False, error=KMeansError):
        """Expect an error that leaves everything as it was, and return the run's record."""
        before = published(self.box, self.model)
        with pytest.raises(error if self.way == "command" else KMeansError, match=match):
            self.refresh(force, by)
        assert published(self.box, self.model) == before
        return self.box.db.runs(self.model)[0]

    def refused(self, match, by=None):
        assert self.fails(match, by, error=GateError).status == "refused"
