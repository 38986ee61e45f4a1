"""From scores to each method's pick, and from the picks to one recommendation."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from kmeans_sql.choose_k.gap import Gap
from kmeans_sql.cluster.metric import rounded
from kmeans_sql.results import METHODS

Curve = Mapping[int, float | None]
#: A gap shows clusters if it is above this, and above so many standard errors.
MIN_GAP = 0.05
MIN_ERRORS = 2.5
#: So does a silhouette above this, even where a long tail hides them from the gap statistic.
STRONG_SILHOUETTE = 0.7
NEAR_HIGHEST = 0.8
#: These can improve without end, so they say little at the last k, or if there are no clusters.
OPEN_ENDED = ("aic", "bic", "calinski_harabasz", "cv", "gap")


def highest(curve: Curve, ks: Sequence[int]) -> int | None:
    """The k with the highest score, and the smallest of several."""
    scored = {k: rounded(value) for k in ks if (value := curve.get(k)) is not None}
    return max(scored, key=scored.__getitem__, default=None)


def lowest(curve: Curve, ks: Sequence[int]) -> int | None:
    """The k with the lowest score, and the smallest of several."""
    return highest({k: -value for k, value in curve.items() if value is not None}, ks)


def elbow(curve: Mapping[int, float], ks: Sequence[int]) -> int | None:
    """The k whose fall in error is the largest multiple of any later fall."""
    falls = {b: (curve[a] - curve[b]) / (b - a) for a, b in pairwise(sorted(curve))}
    ratios = {}
    for k, fall in falls.items():
        later = [value for after, value in falls.items() if after > k]
        if fall > 0 and later:
            ratios[k] = fall / max(later) if max(later) > 0 else math.inf
    return highest(ratios, ks)


def widest_gap(gaps: Mapping[int, Gap], ks: Sequence[int]) -> int | None:
    """The first k that the next does not beat by a standard error, or 1 if no gap is real.

    That is Tibshirani's rule. It is kept near the highest gap, since it would stop at any dip.
    """
    real = {k: g.value for k, g in gaps.items() if g.value > max(MIN_GAP, MIN_ERRORS * g.error)}
    best = highest(real, ks)
    if best is None:
        return 1 if any(k in gaps for k in ks if k > 1) else None
    for k, after in pairwise(k for k in ks if k in gaps and k <= best):
        if real.get(k, 0) >= max(NEAR_HIGHEST * real[best], gaps[after].value - gaps[after].error):
            return k
    return best


def clustered(picks: Mapping[str, int | None], silhouettes: Curve) -> bool | None:
    """Whether the data has clusters, if the gap statistic is there to tell."""
    if picks.get("gap") is None:
        return None
    return picks["gap"] != 1 or any((s or 0) > STRONG_SILHOUETTE for s in silhouettes.values())


def recommend(
    picks: Mapping[str, int | None], ks: Sequence[int], silhouettes: Curve, found: bool | None
) -> tuple[int, str]:
    """The k that most methods pick, and why. The silhouette decides a tie."""
    votes = {method: k for method, k in picks.items() if k and k in ks}
    stats = Counter[int]()
    for method, k in votes.items():
        stats[k] += 1 if method in OPEN_ENDED and (k == ks[-1] or found is False) else 4
    best = max(ks, key=lambda k: (stats[k], rounded(silhouettes.get(k) or 0)))
    if found is False:
        verdict = (
            f"The data shows no clusters: up to k = {ks[-1]}, "
            "its rows group no better than evenly spread ones"
        )
        if ks[0] == 1:
            return 1, f"{verdict}."
        return best, f"{verdict}. If you need segments anyway, k = {best} cuts it best."
    backers = [METHODS[method] for method, k in votes.items() if k == best]
    if len(ks) == 1 or not backers:
        return best, "There is no other k to compare it with."
    why = f"{len(backers)} of {len(picks)} methods pick it ({', '.join(backers)})"
    if len(picks) == 1:
        why = f"It is the pick of the one method asked for ({backers[0]})"
    if (silhouette := silhouettes.get(best)) is None:
        return best, f"{why}."
    return best, f"{why}, and its silhouette of {silhouette:.2f} means {_separation(silhouette)}."


def _separation(silhouette: float) -> str:
    if silhouette > STRONG_SILHOUETTE:
        return "well separated clusters"
    if silhouette > 0.5:
        return "fairly distinct clusters"
    return "clusters that overlap" if silhouette > 0.25 else "clusters that overlap heavily"
