"""Counting the categories and ranks that a model has not seen."""

from collections.abc import Sequence

from kmeans_sql.data.features import Feature
from kmeans_sql.engines.base import Engine


def count_unseen(engine: Engine, relation: str, features: Sequence[Feature]) -> dict[str, int]:
    """The number of such rows for each column that has any."""
    texts = [feature for feature in features if feature.is_text]
    if not texts:
        return {}
    (counts,) = engine.query(engine.dialect.render("unseen", relation=relation, features=texts))
    return {f.column: int(count) for f, count in zip(texts, counts, strict=True) if count}


def describe_unseen(unseen: dict[str, int]) -> str:
    places = ", ".join(f"{count:,} in {column}" for column, count in unseen.items())
    return f"Values that the model has not seen: {places}."
