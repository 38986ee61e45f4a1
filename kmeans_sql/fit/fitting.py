"""A whole fit: summarise, start, and iterate on all rows."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.geometry import space_for
from kmeans_sql.fit.lloyd import Fit, Stop, iterate
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.origin import moved_origin
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.starts import Start, choose_starts
from kmeans_sql.fit.summary import Summary, count_distinct, summarise
from kmeans_sql.options import Definition


@dataclass(frozen=True)
class Fitting:
    """What every fit of one dataset shares."""

    dataset: Dataset
    definition: Definition
    space: Space
    summary: Summary
    chance: Chance

    @classmethod
    def begin(cls, dataset: Dataset, definition: Definition, k: int) -> Self:
        """Get ready for fits of up to k clusters."""
        space, chance = space_for(dataset, definition), Chance(definition.seed)
        dataset.engine.expect(dataset.census.rows, (k + 2) * (len(space.xs) + 2))
        return cls(dataset, definition, space, summarise(dataset, space, k, chance), chance)

    @classmethod
    def with_start(cls, dataset: Dataset, definition: Definition, k: int) -> tuple[Self, Start]:
        """Get ready for one fit, in coordinates that tell its clusters apart."""
        fitting = cls.begin(dataset, definition, k)
        start = fitting.start(k)
        if finer := moved_origin(dataset, start.centers):
            fitting = cls.begin(finer, definition, k)
            start = fitting.start(k)
        return fitting, start

    def start(self, k: int) -> Start:
        return self.starts([k])[0]

    def starts(self, ks: Sequence[int]) -> list[Start]:
        """A start for each k. They are the same whichever fits came before."""
        chance = copy(self.chance)
        return choose_starts(self.dataset, self.space, self.summary, self.definition, ks, chance)

    def passes(self, start: Start, plain: bool = False, observe: bool = False) -> Iterator[Fit]:
        """Iterate on all rows, and yield the state after each assignment pass.

        A start with a forecast promises no particular path, so it gets momentum unless `plain`.
        With `observe`, each state has its cost and its moves.
        """
        max_iter, tol = self.definition.max_iter, self.definition.tol
        free = math.isfinite(start.expected) and not (tol or plain)
        momentum = free and isinstance(self.space.rule, Mean)
        stop = Stop(max_iter, tol, measure=observe, count_moves=observe, momentum=momentum)
        points, probe = self.summary.exact, self.summary.small
        for (fit,) in iterate(self.space, points, [start.centers], stop, probe, start.expected):
            if fit.state == "too few points":
                k = len(fit.centers)
                raise self.dataset.too_few_points(k, min(count_distinct(self.space, points), k - 1))
            self.space.engine.progress(f"Iteration {fit.passes}")
            yield fit

    def finish(self, start: Start, plain: bool = False) -> Fit:
        for fit in self.passes(start, plain=plain):
            last = fit
        return last
