"""Recency, frequency and monetary value: the query that computes them, and the segments' names."""

from dataclasses import astuple, replace

from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.features import axes_of
from kmeans_sql.model import Model
from kmeans_sql.publish.gates import shifts_relation

MEANINGS = {
    "recency": "the days since the last purchase",
    "frequency": "the number of orders",
    "monetary": "the total spent, less refunds",
}
COLUMNS = tuple(MEANINGS)


def has_generated_names(model: Model) -> bool:
    """Whether the model's labels follow its centres."""
    return model.orders is not None and not model.definition.labels


def name_segments(engine: Engine, model: Model) -> Model:
    """An RFM model with its segments named. A label that a user chose stays."""
    if not has_generated_names(model):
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
    return replace(model, labels=tuple(label for _, label in sorted(engine.read(sql))))
