"""The numbers that were chosen by measurement, each with its reason.

Whatever they are, a fit ends at a fixed point of Lloyd's iterations. They decide how long that
takes and how good the start is. Tests pass small ones, so that a small table takes the path of a
large one.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """The thresholds and sizes of a fit. Every command uses the defaults."""

    #: A scan of this many rows costs as much as one more statement. None takes the dialect's.
    cheap_rows: int | None = None

    # Coresets

    #: A table of up to this many rows is its own coreset.
    small_table: int = 8_000
    #: The small coreset has so many rows for each cluster, and no fewer than the minimum.
    rows_per_cluster: int = 80
    min_coreset: int = 2_500
    #: A large table affords one row in so many, up to the maximum. That tells close optima apart.
    rows_per_small: int = 800
    max_small: int = 12_000
    #: The medium coreset has one row in so many, up to the maximum.
    rows_per_medium: int = 16
    max_medium: int = 1_000_000
    #: A value is far out beyond this many times the root mean square distance from the mean.
    far_out: float = 2.5

    # The search for a start

    #: A pass advances as many fits as cost so many multiplications, up to the maximum.
    pass_products: int = 250_000
    max_fits: int = 32
    #: The most rounds of splits and merges.
    max_rounds: int = 40
    #: When so many independent starts end at the best fit, there is nothing to escape from.
    consensus: int = 8
    #: The power of its cost by which a cluster is chosen for a split. Among many clusters, the one
    #: that spans two costs only a few times as much as each of the rest.
    greed: float = 3
    #: A centre moves this many times a sample's error: two centres move, and where clusters
    #: overlap a misplaced mean drags rows along with it.
    amplification: float = 2.5
    #: The most fits that a refresh tries, to tell whether a fresh start would be better.
    fresh_tries: int = 8

    # Ward's hierarchy

    #: Up to this many points are micro-clusters as they are, so their hierarchy is exact.
    max_leaves: int = 500
    #: More points make so many micro-clusters for each cluster, and no fewer than the minimum.
    leaves_per_cluster: int = 6
    min_leaves: int = 64

    # Lloyd's iterations and pruning

    #: Only plain iterations are sure to end, so momentum lasts for at most so many passes.
    momentum_passes: int = 300
    #: The least and the greatest share of its parent's rows that a level of pruning aims to keep.
    min_kept: float = 0.02
    max_kept: float = 0.22
    #: A bound for each centre makes the test of each row longer. That repays itself from so many
    #: dimensions, and where the centres' speeds differ by this ratio.
    speed_dimensions: int = 5
    speed_ratio: float = 2
    #: A guess at a night's movement, as a fraction of the least gap between centres.
    usual_drift: float = 0.05

    # Medoids

    #: A pass measures about so many distances from a row to a candidate, or tries the minimum.
    medoid_pairs: int = 1_000_000
    min_candidates: int = 4
    #: From this many rows, only those near an anchor are sorted to find the nearest.
    medoid_many_rows: int = 50_000

    # Choosing k

    #: Up to so many points, each k is fitted on all of them. More are fitted on as many.
    max_fitted: int = 20_000
    #: Up to so many points are all measured. More are measured on a sample of the second size.
    max_measured: int = 200_000
    measured_sample: int = 100_000
    #: The same for the scores that compare every pair of points.
    max_paired: int = 2_000
    paired_sample: int = 1_200
