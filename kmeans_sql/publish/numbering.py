"""Giving centres their numbers and labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from kmeans_sql import names
from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.metric import rounded
from kmeans_sql.data.features import Category, Feature, from_point, translate, unscaled
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.options import Definition


def resolve_numbering(definition: Definition, k: int | None) -> Definition:
    """Check --labels, and spell --order-by as `column:asc` or `column:desc`."""
    if definition.labels and k is not None and len(definition.labels) != k:
        raise InputError(f"--labels has {len(definition.labels)} names for {k} clusters.")
    if definition.order_by is None:
        return definition
    column, _, direction = definition.order_by.rpartition(":")
    if direction.lower() not in ("asc", "desc") or definition.order_by in definition.cols:
        column = definition.order_by
        direction = "asc"
    column = names.match(column, definition.cols, "column", "--cols")
    return replace(definition, order_by=f"{column}:{direction.lower()}")


def continues(definition: Definition, k: int | None, previous: Model) -> bool:
    """Whether the clusters take over the numbers and labels of the model that they replace."""
    old = previous.definition
    return (
        (set(definition.cols), k) == (set(old.cols), previous.k)
        and definition.labels in ((), old.labels)
        and definition.order_by in (None, old.order_by)
    )


def number(
    name: str,
    definition: Definition,
    features: tuple[Feature, ...],
    centers: Centers,
    previous: Model | None = None,
) -> Model:
    """The model that these centres make."""
    k = len(centers)
    definition = resolve_numbering(replace(definition, k=k), k)
    if previous and continues(definition, k, previous):
        earlier = [translate(center, previous.features, features) for center in previous.centers]
        costs = [[rounded(math.dist(new, old) ** 2) for old in earlier] for new in centers]
        ids = tuple(previous.ids[index] for index in cheapest_matching(costs))
        return Model(
            name, definition, features, centers, ids, previous.labels, named=previous.named
        )
    order = _order(definition, features, centers)
    if definition.labels and not definition.order_by:
        _check_ranking(features, [centers[index] for index in order])
    labels = definition.labels or tuple(f"Cluster {i}" for i in range(1, k + 1))
    ids = tuple(order.index(index) + 1 for index in range(k))
    return Model(name, definition, features, centers, ids, labels)


def _order(definition: Definition, features: Sequence[Feature], centers: Centers) -> list[int]:
    """The centres' positions, from cluster 1 to cluster k."""
    # Measured from the lowest centre, and rounded so that equal sums tie on every run.
    lows = [min(values) for values in zip(*centers, strict=True)]
    span = max(math.dist(lows, center) for center in centers) or 1
    offsets = [[(x - low) / span for x, low in zip(c, lows, strict=True)] for c in centers]
    keys = [[round(value, 12) for value in (sum(offset), *offset)] for offset in offsets]
    order = sorted(range(len(centers)), key=lambda index: (keys[index], centers[index]))
    if definition.order_by:
        column, _, direction = definition.order_by.rpartition(":")
        order.sort(key=lambda i: _rank(features, centers[i], column), reverse=direction == "desc")
    return order


def _rank(features: Sequence[Feature], center: Center, column: str) -> float:
    """A number that sorts as the centre does on one column."""
    index = [feature.column for feature in features].index(column)
    if isinstance(features[index], Category):
        return features[index].levels.index(str(from_point(features, center)[column]))
    return float(f"{unscaled(features, center)[index][0]:.13e}")


def _check_ranking(features: Sequence[Feature], ordered: Sequence[Center]) -> None:
    """Refuse labels, which imply a ranking, unless every feature agrees on the order."""
    for feature in features:
        ranks = (_rank(features, center, feature.column) for center in ordered)
        if not isinstance(feature, Category) and any(a > b for a, b in pairwise(ranks)):
            raise InputError(
                f"The columns rank the clusters differently ({feature.column} disagrees with "
                "their sum), so --labels could name the wrong ones. Add --order-by COL or COL:desc."
            )


def cheapest_matching(costs: Sequence[Sequence[float]]) -> list[int]:
    """The column for each row of a square matrix, by shortest augmenting paths."""
    size = len(costs)
    price = [0.0] * size
    row_of: dict[int, int] = {}
    column_of = [0] * size
    for newcomer in range(size):
        reach = [cost - paid for cost, paid in zip(costs[newcomer], price, strict=True)]
        via = [newcomer] * size
        unvisited = set(range(size))
        visited = []
        while (column := min(unvisited, key=lambda c: (reach[c], c))) in row_of:
            unvisited.remove(column)
            visited.append(column)
            row = row_of[column]
            base = reach[column] - costs[row][column] + price[column]
            for other in unvisited:
                if (length := base + costs[row][other] - price[other]) < reach[other]:
                    reach[other] = length
                    via[other] = row
        for passed in visited:
            price[passed] += reach[passed] - reach[column]
        while True:
            row = via[column]
            row_of[column], column_of[row], column = row, column, column_of[row]
            if row == newcomer:
                break
    return column_of
