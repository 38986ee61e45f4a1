"""`models`, `show`, `runs`, `label` and `drop`."""

from typing import TYPE_CHECKING

from kmeans_sql import parsing
from kmeans_sql.api.base import Commands
from kmeans_sql.options import read_value

if TYPE_CHECKING:
    from kmeans_sql.results.history import Run
    from kmeans_sql.workflows.models import StoredModel


class ModelCommands(Commands):
    def models(self, *, schema: str | None = None) -> "list[StoredModel]":
        """The stored models, by name."""
        from kmeans_sql.workflows.models import list_models

        return list_models(self.engine, schema or self.schema)

    def show(self, model: str, *, schema: str | None = None) -> "StoredModel":
        """A model's definition, clusters and tables."""
        from kmeans_sql.results.store import find_model
        from kmeans_sql.workflows.models import show

        return show(*find_model(self.engine, schema or self.schema, model))

    def runs(
        self, model: str | None = None, *, limit: int | None = None, schema: str | None = None
    ) -> "list[Run]":
        """The runs of a model, or of all, the latest first."""
        from kmeans_sql.workflows.models import runs

        count = None if limit is None else read_value("limit", parsing.whole(1), limit)
        return runs(self.engine, schema or self.schema, model)[:count]

    def label(
        self, model: str, cluster: int | str, label: str, *, schema: str | None = None
    ) -> "StoredModel":
        """Rename a cluster, given by number or by label, in the model and in its tables."""
        from kmeans_sql.workflows import models

        text = read_value("label", parsing.text, label)
        return models.label(self.engine, schema or self.schema, model, str(cluster), text)

    def drop(self, model: str, *, yes: bool = True, schema: str | None = None) -> list[str]:
        """Remove a model and the tables that it wrote, and name them. `yes=False` only names."""
        from kmeans_sql.workflows.models import drop

        return drop(self.engine, schema or self.schema, model, yes)
