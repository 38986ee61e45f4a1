"""The bounded set of points for the scores whose cost would outgrow a scan."""

import math
from dataclasses import dataclass
from typing import Self

from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.summary import sample

#: At most so many points, and fewer where their pairs would have more coordinates than this.
MAX_POINTS, MAX_PAIR_COORDINATES = 2_000, 128_000_000
#: More points are sampled down to so many.
SAMPLE_SIZE = 1_200


@dataclass(frozen=True)
class Probe:
    """Distinct weighted points with an `id` that counts from 1 in a random order."""

    points: Points
    sampled: bool = False
    #: The most that sampling can have made one row weigh.
    unit: float = 1.0

    @classmethod
    def of(cls, fitting: Fitting) -> Self:
        """All the points if they are few, else a sample that keeps the far-out ones."""
        dataset, space, summary = fitting.dataset, fitting.space, fitting.summary
        chance = own_chance(fitting, "probe")
        size = min(MAX_POINTS, math.isqrt(MAX_PAIR_COORDINATES // len(space.xs)))
        if summary.exact.rows <= size:
            return cls(_shuffled(space, summary.small, chance))
        size = min(size, SAMPLE_SIZE)
        drawn = Points(f"({sample(dataset, space, summary.middle, size, chance)})", size)
        merged = Points(f"({space.render('distinct', drawn)})", size)
        unit = 2 * dataset.census.weight / size * (1 + 1e-9)
        return cls(_shuffled(space, merged, chance), True, unit)


def own_chance(fitting: Fitting, purpose: str) -> Chance:
    """Random numbers that neither repeat the fit's nor depend on what else is computed."""
    return Chance(f"{purpose} {fitting.definition.seed}")


def _shuffled(space: Space, points: Points, chance: Chance) -> Points:
    return space.keep(space.render("analysis/shuffle", points, **chance.hash_arguments()))
