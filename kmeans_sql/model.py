"""A fitted model: a frozen value that is all it takes to classify a row."""

from dataclasses import dataclass

from kmeans_sql.backends.kernel import Center
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.data.features import Feature, Shown, from_point
from kmeans_sql.options import Definition, Orders


@dataclass(frozen=True)
class Model:
    """A fitted model: its scaled features, and each cluster's centre, number and label."""

    name: str
    definition: Definition
    features: tuple[Feature, ...]
    #: In scaled units and in the order of the start, which decides ties.
    centers: tuple[Center, ...]
    #: The cluster number of each centre.
    ids: tuple[int, ...]
    #: The label of cluster 1, 2 and so on.
    labels: tuple[str, ...]
    #: Whether it has been refreshed, run by a job or installed as a procedure.
    in_use: bool = False
    fitted_rows: int = 0
    #: The clusters that `label` has named.
    named: tuple[int, ...] = ()
    #: For a model of `rfm`, what its query was made from.
    orders: Orders | None = None

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.centers)

    @property
    def metric(self) -> Metric:
        """The distance that the model uses."""
        return Metric.named(self.definition.metric)

    def point(self, cluster_id: int) -> Center:
        """A cluster's centre in scaled units."""
        return self.centers[self.ids.index(cluster_id)]

    def center(self, cluster_id: int) -> dict[str, Shown]:
        """A cluster's centre in the user's terms."""
        return from_point(self.features, self.point(cluster_id))


def table_name(model: str, role: str) -> str:
    """Name an output: PERFIL_CLUSTERS for PERFIL, and perfil_clusters for perfil."""
    return f"{model}_{role.upper() if model.isupper() else role}"
