"""The variances of points along their principal axes."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from operator import mul

from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.metric import Center
from kmeans_sql.fit.operand import MAX_BATCH_COLUMNS
from kmeans_sql.fit.space import Space

#: So many axes are found one by one. The rest share what variance is left.
MAX_AXES = 16
ROUNDS = 30


def principal_variances(space: Space, points: Points, mean: Center, chance: Chance) -> list[float]:
    """One variance for each dimension, the largest first, as shares of their sum."""
    matrix = _covariance(space, points, mean)
    total = sum(row[i] for i, row in enumerate(matrix)) or 1
    matrix = [[value / total for value in row] for row in matrix]
    found = []
    for _ in matrix[:MAX_AXES]:
        variance, axis = _largest(matrix, chance)
        found.append(variance)
        matrix = [
            [value - variance * a * b for value, b in zip(row, axis, strict=True)]
            for row, a in zip(matrix, axis, strict=True)
        ]
    rest = len(matrix) - len(found)
    return found + [max(1 - sum(found), 0) / rest for _ in range(rest)]


def _covariance(space: Space, points: Points, mean: Center) -> list[list[float]]:
    matrix = [[0.0] * len(mean) for _ in mean]
    pairs = list(combinations_with_replacement(range(len(mean)), 2))
    for first in range(0, len(pairs), MAX_BATCH_COLUMNS):
        some = pairs[first : first + MAX_BATCH_COLUMNS]
        sql = space.render("analysis/covariance", points, pairs=some, mean=mean)
        for (i, j), value in zip(some, space.engine.query(sql)[0], strict=True):
            matrix[i][j] = matrix[j][i] = value
    return matrix


def _largest(matrix: Sequence[Sequence[float]], chance: Chance) -> tuple[float, list[float]]:
    """The largest eigenvalue and its vector, by power iteration."""
    axis = [chance.gauss(0, 1) for _ in matrix]
    for _ in range(ROUNDS):
        image = [sum(map(mul, row, axis)) for row in matrix]
        length = math.hypot(*image)
        if length < 1e-12:
            return 0.0, axis
        axis = [value / length for value in image]
    return length, axis
