"""Seeded data of several shapes, as arrays of rows by columns."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Shape = Callable[[np.random.Generator, int, int, int], Array]


def customers(random: np.random.Generator, rows: int, width: int, k: int) -> Array:
    """Skewed and correlated, like orders and spend, with a recency that is not."""
    activity = random.normal(size=(rows, 1))
    values = np.exp(0.6 * activity + 0.6 * random.normal(size=(rows, width)))
    values[:, 0] = np.ceil(4 * values[:, 0])
    values[:, 1:] = np.round(250 * values[:, 1:], 2)
    values[:, -1] = np.round(random.exponential(90, rows))
    return values


def blobs(random: np.random.Generator, rows: int, width: int, k: int) -> Array:
    """k overlapping Gaussians, about five deviations apart."""
    centers = random.normal(0, 3.5 / width**0.5, (k, width))
    return centers[random.integers(k, size=rows)] + random.normal(size=(rows, width))


def heavy_tails(random: np.random.Generator, rows: int, width: int, k: int) -> Array:
    return random.pareto(1.5, (rows, width))


def mostly_zeros(random: np.random.Generator, rows: int, width: int, k: int) -> Array:
    return random.lognormal(size=(rows, width)) * (random.random((rows, width)) < 0.1)


def duplicates(random: np.random.Generator, rows: int, width: int, k: int) -> Array:
    return random.poisson(4, (rows, width)).astype(float)


def sorted_rows(random: np.random.Generator, rows: int, width: int, k: int) -> Array:
    values = blobs(random, rows, width, k)
    return values[values[:, 0].argsort()]


def no_clusters(random: np.random.Generator, rows: int, width: int, k: int) -> Array:
    return random.random((rows, width))


SHAPES: dict[str, Shape] = {
    shape.__name__: shape
    for shape in (customers, blobs, heavy_tails, mostly_zeros, duplicates, sorted_rows, no_clusters)
}


def make(shape: str, rows: int, width: int, k: int, seed: int = 0) -> Array:
    return SHAPES[shape](np.random.default_rng(seed), rows, width, k)
