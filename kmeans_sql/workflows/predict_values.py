"""`predict --values`: one row, through the same SQL as a table, so that the two always agree."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kmeans_sql import names
from kmeans_sql.data.features import Category, Feature, as_number
from kmeans_sql.data.points import Reader
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.results.predictions import Prediction
from kmeans_sql.results.scoring import Scoring
from kmeans_sql.results.store import Store
from kmeans_sql.results.unseen import describe_unseen


def predict_values(
    store: Store, model: Model, values: str | Mapping[str, Any], soft: bool
) -> Prediction:
    dialect, given = store.engine.dialect, _by_column(model, values)
    row = {f.column: _cell(f, given.get(f.column)) for f in model.features}
    types = {
        f.column: dialect.text_type if f.is_text else dialect.float_type for f in model.features
    }
    relation = dialect.relation(types, [list(row.values())])
    features = [replace(f, type=types[f.column], domain="text") for f in model.features]
    reader = Reader(dialect, relation, features, unit_length=model.metric.unit_length)
    (scored,) = store.engine.query(Scoring(model, reader, list(row), soft).rows())
    cluster_id, label, distance, *shares = scored[len(row) :]
    if cluster_id is None:
        raise InputError("The values are too large to compute with.")
    unseen = {f.column: 1 for f in features if f.is_text and row[f.column] not in (None, *f.levels)}
    memberships = dict(enumerate(shares, 1)) if soft else None
    warnings = (describe_unseen(unseen),) if unseen else ()
    return Prediction(cluster_id, label, distance, memberships, unseen, warnings)


def _by_column(model: Model, values: str | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(values, str) and all("=" in item for item in names.split(values)):
        pairs = [item.partition("=")[::2] for item in names.split(values)]
    elif isinstance(values, Mapping):
        pairs = list(values.items())
    else:
        example = ",".join(f"{column}=1" for column in model.definition.cols[:2])
        raise InputError(f"--values takes pairs such as {example}, not {values!r}.")
    given = {}
    for name, value in pairs:
        column = names.match(str(name).strip(), model.definition.cols, "column", model.name)
        if column in given:
            raise InputError(f"--values gives {column} twice.")
        given[column] = value
    return given


def _cell(feature: Feature, value: Any) -> str | float | None:
    """The value as a table would hold it."""
    if value is None or (value == "" and "" not in feature.levels):
        if feature.axes[0].fill is None:
            raise InputError(f"--values needs a value for {feature.column}.")
        return None
    if feature.is_text:
        level = _level(feature, value) if feature.domain == "number" else str(value)
        if not isinstance(feature, Category):
            feature.encode(level)
        return level
    feature.encode(value)
    return as_number(value)


def _level(feature: Feature, value: Any) -> str:
    """Engines spell numbers and flags in their own ways, such as 2.0 for 2 and 1 for true."""
    if str(value) in feature.levels:
        return str(value)
    return next((v for v in feature.levels if as_number(v) == as_number(value)), str(value))
