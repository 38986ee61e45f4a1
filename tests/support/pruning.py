"""Making small tables take the paths of large ones."""

from kmeans_sql.cluster.assign import Bound
from kmeans_sql.cluster.pruning import Pruner
from kmeans_sql.cluster.tuning import Tuning

#: A few hundred rows get coresets, and are pruned.
SMALL = Tuning(cheap_rows=10, small_table=50, min_coreset=40, rows_per_cluster=1)


def force_pruning(monkeypatch, width, depth=1, speeds=()):
    """Nest up to `depth` levels, each with half the bound of the last."""

    def bound(self, *_):
        level = len(self._levels)
        return Bound(width / 2**level, speeds) if level < depth else None

    monkeypatch.setattr(Pruner, "_next_bound", bound)
