"""Lloyd's iterations under any distance and centre, in NumPy and SciPy."""

import itertools

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

NAMES = (f"m{i}" for i in itertools.count())
POWERS = {"euclidean": 2, "manhattan": 1, "minkowski:1.5": 1.5, "minkowski:3": 3}


def distances(points, centers, metric):
    if metric == "cosine":
        return np.maximum(cdist(points, centers, "cosine"), 0)
    return cdist(points, centers, "minkowski", p=POWERS[metric])


def nearest(points, centers, metric):
    found = distances(points, centers, metric)
    return (found <= found.min(axis=1, keepdims=True) * (1 + 1e-12) + 1e-13).argmax(axis=1)


def center_of(members, center, metric, present=None):
    """A medoid tie goes to the present centre, and then to the lowest coordinates."""
    if center == "median":
        return np.median(members, axis=0)
    if metric == "cosine":
        members = members / np.linalg.norm(members, axis=1, keepdims=True)
    if center == "mean":
        mean = members.mean(axis=0)
        return mean / np.linalg.norm(mean) if metric == "cosine" else mean
    sums = distances(members, members, metric).sum(axis=0)
    tied = members[sums <= sums.min() * (1 + 1e-11) + 1e-13]
    return np.array(min(map(tuple, tied), key=lambda row: (row != tuple(present), row)))


def lloyd(points, start, metric, center):
    """The centres and labels at the fixed point; None for a cycle or an empty cluster."""
    centers, seen = np.array(start, float), set()
    while centers.tobytes() not in seen:
        seen.add(centers.tobytes())
        labels = nearest(points, centers, metric)
        if len(set(labels)) < len(centers):
            break
        next_centers = [
            center_of(points[labels == j], center, metric, c) for j, c in enumerate(centers)
        ]
        if np.array_equal(next_centers, centers):
            return centers, labels
        centers = np.array(next_centers)
    return None


def positions(box, result, name="points"):
    """Each row's cluster as the position of its centre in the start."""
    return [result.fitted.ids.index(label) for label in box.labels(f"{name}_clusters")]


@st.composite
def lattices(draw):
    """Points on a coarse lattice, so that ties and duplicates are common, and some as a start."""
    point = st.tuples(*[st.integers(-6, 6)] * draw(st.integers(1, 3)))
    points = draw(st.lists(point, min_size=3, max_size=30))
    start = draw(st.lists(st.sampled_from(points), min_size=1, max_size=4, unique=True))
    return np.array(points, float), np.array(start, float)
