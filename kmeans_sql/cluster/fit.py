"""A whole fit: choose the geometry, build the coresets, find a start, and iterate on all rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import inf
from typing import Self

from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.centers import Mean, MinkowskiMean
from kmeans_sql.cluster.coreset import Coresets, build_coresets, count_distinct
from kmeans_sql.cluster.init import Request, filled, first, plus_plus, random
from kmeans_sql.cluster.lloyd import Fit, Stop, best_first, converge, iterate
from kmeans_sql.cluster.medians import Median, MedianAndMode
from kmeans_sql.cluster.medoids import Medoid, Weiszfeld
from kmeans_sql.cluster.metric import Metric, Unsquared
from kmeans_sql.cluster.search import Budget, breathe, refine, search
from kmeans_sql.cluster.space import CenterRule, Space
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.cluster.ward import hierarchical
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import TINY, Category, Feature, axes_of, to_point, with_axes
from kmeans_sql.data.points import Points, Rng
from kmeans_sql.options import Definition

#: A centre is crowded if the origin is this many times as far from it as its neighbour is.
CROWDED = 1e7
#: A fresh fit is clearly better if it would lower the SSE by this fraction.
CLEAR_GAIN = 0.05


@dataclass(frozen=True)
class Start:
    """A fit's first centres, and how far they are expected to move."""

    centers: Centers
    #: How far the centres are expected to move, if that is known.
    expected: float = inf


@dataclass(frozen=True)
class Fitting:
    """What every fit of one dataset shares."""

    dataset: Dataset
    definition: Definition
    space: Space
    coresets: Coresets
    rng: Rng

    @classmethod
    def begin(cls, dataset: Dataset, definition: Definition, k: int, tuning: Tuning) -> Self:
        """Get ready for fits of up to k clusters."""
        space = space_for(dataset, definition, tuning)
        rng = Rng(definition.seed)
        dataset.expect(k)
        return cls(dataset, definition, space, build_coresets(dataset, space, k, rng), rng)

    @classmethod
    def with_start(
        cls, dataset: Dataset, definition: Definition, k: int, tuning: Tuning
    ) -> tuple[Self, Start]:
        """Get ready for one fit, in coordinates that tell its clusters apart."""
        fitting = cls.begin(dataset, definition, k, tuning)
        start = fitting.start(k)
        if finer := moved_origin(dataset, start.centers):
            fitting = cls.begin(finer, definition, k, tuning)
            start = fitting.start(k)
        return fitting, start

    def start(self, k: int) -> Start:
        """The start for k clusters."""
        return self.starts([k])[0]

    def starts(self, ks: Sequence[int]) -> list[Start]:
        """A start for each k. They are the same whichever fits came before."""
        rng = copy(self.rng)
        return choose_starts(self.dataset, self.space, self.coresets, self.definition, ks, rng)

    def passes(self, start: Start, plain: bool = False, observe: bool = False) -> Iterator[Fit]:
        """Iterate on all rows, and yield the state after each assignment pass.

        A start with a forecast promises no particular path, so it gets momentum unless `plain`.
        With `observe`, each state has its cost and its moves.
        """
        max_iter = self.definition.max_iter
        tol = self.definition.tol
        free = math.isfinite(start.expected) and not (tol or plain)
        momentum = free and isinstance(self.space.rule, Mean)
        stop = Stop(max_iter, tol, measure=observe, count_moves=observe, momentum=momentum)
        points = self.coresets.exact
        sample = self.coresets.small
        for (fit,) in iterate(self.space, points, [start.centers], stop, sample, start.expected):
            if fit.state == "too few points":
                k = len(fit.centers)
                raise self.dataset.too_few_points(k, min(count_distinct(self.space, points), k - 1))
            self.space.engine.progress(f"Iteration {fit.passes}")
            yield fit

    def finish(self, start: Start, plain: bool = False) -> Fit:
        """Iterate on all rows to the end, and give the last state."""
        for fit in self.passes(start, plain=plain):
            last = fit
        return last


def space_for(dataset: Dataset, definition: Definition, tuning: Tuning) -> Space:
    """The metric and the kind of centre that a definition asks for, on a dataset's points."""
    metric = Metric.named(definition.metric)
    center = definition.center_rule
    if center != "mean" and not metric.unit_length:
        metric = Unsquared(metric.power)
    rule = RULES[center](metric, dataset.features)
    return Space(dataset.engine, metric, rule, dataset.reader.xs, tuning)


def stand_in(space: Space) -> Space:
    """A geometry with much the same clusters, in which a search for a start is cheap."""
    return replace(space, rule=space.rule.anchor if isinstance(space.rule, Medoid) else space.rule)


def _mean(metric: Metric, features: Sequence[Feature]) -> CenterRule:
    return Mean() if metric.euclidean else MinkowskiMean()


def _median(metric: Metric, features: Sequence[Feature]) -> CenterRule:
    mixed = any(isinstance(feature, Category) for feature in features)
    return MedianAndMode(features) if mixed else Median()


def _medoid(metric: Metric, features: Sequence[Feature]) -> CenterRule:
    if metric.unit_length:
        return Medoid(Mean())
    # On one axis, every distance is the Manhattan one.
    return Medoid(Median() if metric.power == 1 or len(axes_of(features)) == 1 else Weiszfeld())


RULES = {"mean": _mean, "median": _median, "medoid": _medoid}


TEXTBOOK_STARTS: dict[str, Callable[[Request], list[Centers]]] = {
    "first": first,
    "random": random,
    "kmeans++": plus_plus,
    "hierarchical": hierarchical,
}


def choose_starts(
    dataset: Dataset,
    space: Space,
    coresets: Coresets,
    definition: Definition,
    ks: Sequence[int],
    rng: Rng,
) -> list[Start]:
    """For each k, the start that the definition asks for."""
    if definition.centers:
        points = (to_point(dataset.features, center) for center in definition.centers)
        return [Start(tuple(map(space.metric.project, points)))]
    small = coresets.small
    restarts = definition.restarts
    if definition.init == "auto":
        space = stand_in(space)
        found = search(space, small, ks, restarts, rng, thorough=small is coresets.exact)
        return [Start(*refine(space, coresets, ranked)) for ranked in found]
    requests = (Request(dataset, space, small, k, restarts or 1, copy(rng)) for k in ks)
    return [Start(_textbook_start(request, definition)) for request in requests]


def _textbook_start(request: Request, definition: Definition) -> Centers:
    """Of the starts on offer, the one from which Lloyd ends at the least cost on the coreset."""
    starts = [filled(centers, request.k) for centers in TEXTBOOK_STARTS[definition.init](request)]
    if len(starts) == 1:
        return starts[0]
    stop = Stop(definition.max_iter, definition.tol, measure=True)
    fits = converge(request.space, request.points, starts, stop)
    return starts[fits.index(best_first(fits)[0])]


def moved_origin(dataset: Dataset, centers: Centers) -> Dataset | None:
    """The dataset measured from its most crowded centre, if that gains precision.

    Distances are tied when they agree to a fraction of the coordinates' size. So clusters that lie
    close together and far from the origin, as timestamps do beside one zero, cannot be told apart.
    """
    different = list(dict.fromkeys(centers))
    if dataset.reader.unit_length or len(different) == 1:
        return None
    gaps = {a: min(math.dist(a, b) for b in different if b is not a) for a in different}

    def crowding(origin: Center) -> tuple[float, Center]:
        return max((math.dist(center, origin) / gap, center) for center, gap in gaps.items())

    now, crowded = crowding((0.0,) * len(centers[0]))
    if now < CROWDED or crowding(crowded)[0] > now / 10:
        return None
    axes = zip(axes_of(dataset.features), crowded, strict=True)
    shifted = (replace(axis, shift=axis.value(x) or TINY) for axis, x in axes)
    return dataset.with_features(with_axes(dataset.features, shifted))


def fresh_gain(fitting: Fitting, centers: Centers) -> float:
    """The fraction of the cost that other centres would save.

    Centres that have followed the rows for long get stuck: two share a cluster and one spans
    two. One round of splits and merges shows that, for much less than a whole search costs.
    """
    space = fitting.space
    small = fitting.coresets.small
    k = len(centers)
    if k == 1:
        return 0.0
    budget = Budget(space.tuning.pass_products, space.tuning.fresh_tries)
    tries = max(budget.fits(space, small, k), 2)
    fits = breathe(stand_in(space), small, [centers] * tries, [max(k // 3, 1)] * tries, fitting.rng)
    best = min(fits, key=lambda fit: fit.cost).next_centers
    # A mean that stands in for a medoid would look better than any medoid can be.
    (rival,) = converge(space, small, [best], Stop(0))
    medium = fitting.coresets.medium
    exact = fitting.coresets.exact
    gain = _gain(space, medium, centers, rival.next_centers)
    if gain >= CLEAR_GAIN and medium is not exact:
        # A sample flatters the centres that were found on it.
        return _gain(space, exact, centers, rival.next_centers)
    return gain


def _gain(space: Space, points: Points, centers: Centers, rival: Centers) -> float:
    kept, found = space.rule.update(space, points, [centers, rival], True)
    # A cost that is no more than rounding error cannot be lowered.
    noise = 1e-12 * sum(kept.weights) * max(x * x for center in centers for x in center)
    return max(1 - max(found.cost, 0) / kept.cost, 0.0) if kept.cost > noise else 0.0
