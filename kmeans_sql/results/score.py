"""The one SELECT that classifies rows with a model. It writes the output and serves `predict`."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from kmeans_sql import names
from kmeans_sql.data.points import Reader
from kmeans_sql.fit.assignment import assign
from kmeans_sql.fit.operand import Operand, operand, pack
from kmeans_sql.model import Model

SCORE_COLUMNS = ("cluster_id", "cluster_label", "distance")


def output_columns(columns: Sequence[str]) -> dict[str, str]:
    """The name that each copied source column has beside the scores."""
    return names.beside(dict.fromkeys(columns), SCORE_COLUMNS)


def score(
    model: Model,
    reader: Reader,
    columns: Mapping[str, str],
    centers: Operand | None = None,
    labels: Sequence[str] | None = None,
) -> str:
    """Each row's `columns`, given as source name to output name, and then its scores.

    `centers` and `labels` replace the model's own with SQL, in the order of `model.ids`.
    """
    dialect = reader.dialect
    aliases = names.numbered("o", len(columns))
    carry = {a: f"source.{dialect.quote(c)}" for a, c in zip(aliases, columns, strict=True)}
    literals = [[dialect.number(value) for value in center] for center in model.centers]
    coordinates = centers.coordinates if centers else literals
    centers = centers or operand(dialect, model.metric, [model.centers], math.inf)
    packed = bool(centers.packed) and not model.metric.unit_length
    rows, carried = reader.rows(carry), aliases + ["packed"] * packed
    return dialect.render(
        "score",
        assigned=assign(dialect, model.metric, rows, centers, carried, gaps=not reader.complete),
        stack=pack(model.centers) if packed else None,
        columns=dict(zip(aliases, columns.values(), strict=True)),
        xs=reader.xs,
        centers=coordinates,
        ids=model.ids,
        labels=labels or [dialect.text(model.labels[cluster_id - 1]) for cluster_id in model.ids],
        distance=partial(model.metric.published, dialect, reader.xs),
    )
