"""Names for segments, from where their centres lie. The rules are `rfm/names.sql`."""

from dataclasses import astuple, replace

from kmeans_sql.data.features import axes_of
from kmeans_sql.engines.base import Engine
from kmeans_sql.model import Model
from kmeans_sql.options import Definition
from kmeans_sql.results.gates import shifts_relation
from kmeans_sql.rfm import is_rfm


def has_generated_names(definition: Definition) -> bool:
    """Whether the model's labels follow its centres."""
    return is_rfm(definition) and not definition.labels


def name_segments(engine: Engine, model: Model) -> Model:
    """An RFM model with its segments named. A label that a user chose stays."""
    if not has_generated_names(model.definition):
        return model
    dialect = engine.dialect
    sql = dialect.render(
        "rfm/names",
        centers=shifts_relation(dialect, model, model),
        axes=dialect.floats_by_dimension(
            ["shift", "scale", "mean", "deviation", "fill"], map(astuple, axes_of(model.features))
        ),
        labels=dialect.relation(
            {"cluster_id": "INTEGER", "label": dialect.text_type, "given": "INTEGER"},
            [(i, label, i in model.named) for i, label in enumerate(model.labels, 1)],
        ),
    )
    return replace(model, labels=tuple(label for _, label in sorted(engine.query(sql))))
