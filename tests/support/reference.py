"""Plain Lloyd in NumPy: the independent reference for every engine."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Reference:
    centers: np.ndarray
    labels: np.ndarray
    sse: float
    passes: int


def distances(points, centers):
    return np.sqrt(((points[:, None, :] - centers[None, :, :]) ** 2).sum(axis=2))


def nearest(points, centers):
    """The first centre whose distance is the least, up to rounding."""
    found = distances(points, centers)
    slack = 1e-12 * (found.min(axis=1) + np.abs(points).sum(axis=1))
    return (found <= (found.min(axis=1) + slack)[:, None]).argmax(axis=1)


def farthest(points, gaps):
    """The distinct points, from the one farthest from its centre. Nothing is sorted until asked."""
    order = np.lexsort((*points.T[::-1], -np.round(np.log(gaps + 1e-300), 8)))
    yield from dict.fromkeys(map(tuple, points[order[:5000]]))


def lloyd(points, start, weights=None):
    points, centers = np.asarray(points, float), np.array(start, float)
    weights = np.ones(len(points)) if weights is None else np.asarray(weights, float)
    previous = None
    for passes in range(1, 2000):
        labels = nearest(points, centers)
        gaps = np.sqrt(((points - centers[labels]) ** 2).sum(axis=1))
        if (
            previous is not None
            and (labels == previous).all()
            and len(np.unique(labels)) == len(centers)
        ):
            return Reference(centers, labels, float((weights * gaps**2).sum()), passes)
        spare = farthest(points, gaps)
        for j in range(len(centers)):
            mine = labels == j
            centers[j] = np.average(points[mine], 0, weights[mine]) if mine.any() else next(spare)
        previous = labels
    raise AssertionError("the reference did not converge")


def zscore(points):
    points = np.asarray(points, float)
    return (points - points.mean(axis=0)) / np.where(np.ptp(points, axis=0), points.std(axis=0), 1)


def same_partition(a, b):
    a, b = list(a), list(b)
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def blobs(rows, dimensions, k, seed, spread=1.0):
    generator = np.random.default_rng(seed)
    centers = generator.uniform(-10, 10, (k, dimensions))
    return centers[generator.integers(k, size=rows)] + generator.normal(
        0, spread, (rows, dimensions)
    )
