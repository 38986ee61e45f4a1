"""A fit for each k that is being considered, and its measurements."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kmeans_sql import parsing
from kmeans_sql.backends.engine import Engine
from kmeans_sql.backends.kernel import Centers
from kmeans_sql.choose_k import picks
from kmeans_sql.choose_k.gap import gaps
from kmeans_sql.choose_k.scores import Partition, Probe, own_rng, silhouettes
from kmeans_sql.choose_k.trials import held_out_errors
from kmeans_sql.cluster.centers import Mean
from kmeans_sql.cluster.coreset import Coresets, sample
from kmeans_sql.cluster.fit import Fitting, Start
from kmeans_sql.cluster.lloyd import Stop, converge
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.cluster.ward import hierarchies
from kmeans_sql.data.dataset import Dataset, prepare
from kmeans_sql.data.points import Points
from kmeans_sql.data.source import Source
from kmeans_sql.errors import TooFewPointsError
from kmeans_sql.options import MAX_CLUSTERS, Definition
from kmeans_sql.results import METHODS, Choice, Score

REFINE = Stop(10, 5e-4)
#: With no range given, k goes from 2 to the first of these, or to a later one if the data asks.
DEFAULT_ENDS = (10, 20, 30)
Finding = tuple[picks.Curve, int | None]
MAX_CANDIDATES = 50


class Candidates:
    """The fits of each k that has been tried."""

    def __init__(self, fitting: Fitting) -> None:
        self.fitting = fitting
        self.centers: dict[int, Centers] = {}
        self.partitions: dict[int, Partition] = {}
        self.unsettled: set[int] = set()
        tuning = fitting.space.tuning
        #: The points that the fits end on, and those that their scores come from.
        self.fitted = self._at_most(tuning.max_fitted, tuning.max_fitted)
        self.measured = self._at_most(tuning.max_measured, tuning.measured_sample)

    def add(self, ks: Iterable[int]) -> None:
        """Fit and measure those of the ks that are new."""
        space = self.fitting.space
        statistics = self.fitting.dataset.statistics
        new = [k for k in ks if k not in self.centers]
        for k, centers in zip(new, self._fit(new) if new else [], strict=True):
            space.engine.progress(f"Trying k = {k}")
            self.centers[k] = centers
            partition = Partition.measure(space, self.measured, centers)
            # Weights that are shares of one do not make the observations fewer.
            self.partitions[k] = replace(
                partition, rows=max(statistics.weight, statistics.point_rows)
            )

    def _at_most(self, limit: int, size: int) -> Points:
        """All points, or about `size` if they are more than the limit."""
        dataset = self.fitting.dataset
        space = self.fitting.space
        coresets = self.fitting.coresets
        if coresets.exact.rows <= limit:
            return coresets.exact
        pool = coresets.medium if coresets.medium.rows > size else coresets.exact
        return space.keep(sample(dataset, space, pool, size, own_rng(self.fitting, f"{size}")))

    def _fit(self, ks: Sequence[int]) -> list[Centers]:
        fitting = self.fitting
        small = self.fitting.coresets.small
        if self.fitted is not fitting.coresets.exact:
            starts = replace(fitting, coresets=Coresets(small, small, self.fitted)).starts(ks)
            stop = replace(REFINE, momentum=isinstance(fitting.space.rule, Mean))
            fits = converge(fitting.space, self.fitted, [start.centers for start in starts], stop)
            return [fit.next_centers for fit in fits]
        fits = list(map(fitting.finish, fitting.starts(ks)))
        self.unsettled |= {len(fit.centers) for fit in fits if fit.state in ("limit", "cycle")}
        return [fit.centers for fit in fits]


def compare_ks(
    dataset: Dataset,
    definition: Definition,
    tuning: Tuning,
    ks: Sequence[int] = (),
    methods: Sequence[str] = tuple(METHODS),
) -> tuple[Choice, Candidates]:
    """Score each k, and recommend one."""
    try:
        fitting = Fitting.begin(dataset, definition, ks[-1] if ks else DEFAULT_ENDS[-1], tuning)
    except TooFewPointsError:
        fitting = Fitting.begin(dataset, definition, ks[0] if ks else 2, tuning)
    candidates = Candidates(fitting)
    points = fitting.coresets.small.rows
    probe = Probe.of(fitting)
    if ks:
        possible = [k for k in ks if k <= points]
        notes = []
        if points < ks[-1]:
            notes.append(f"k stops at {points}, the number of distinct points.")
        return Comparison(candidates, probe, possible, notes).choice(methods), candidates
    most = min(points, max(dataset.statistics.point_rows // 2, 2))
    # Many clusters side by side look like none at a small k, but the hierarchy sees them cheaply.
    ahead = range(2, min(DEFAULT_ENDS[-1] - 1, points // 3))
    hint = picks.highest(_steps(fitting, ahead), ahead) if ahead else None
    for end in (end for end in DEFAULT_ENDS if end > (hint or 0)):
        comparison = Comparison(candidates, probe, range(2, min(end, most) + 1))
        choice = comparison.choice(methods)
        if not comparison.unfinished(choice.picks, last=2) or end >= most:
            break
    return choice, candidates


def _steps(fitting: Fitting, ks: Sequence[int]) -> picks.Curve:
    """How much higher the dendrogram's next merge is than the one that left k clusters."""
    rng = own_rng(fitting, "hierarchy")
    (tree,) = hierarchies(fitting.space, fitting.coresets.small, ks[-1], rng)
    return {k: tree.height(k - 1) / tree.height(k) for k in ks if k > 1 and tree.height(k)}


@dataclass
class Comparison:
    """Scores the candidates. Each of METHODS is a method that gives its scores and its pick."""

    candidates: Candidates
    probe: Probe
    ks: Sequence[int]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.fitting = self.candidates.fitting
        self.partitions = self.candidates.partitions
        self.space = self.fitting.space
        self.statistics = self.fitting.dataset.statistics

    def choice(self, methods: Sequence[str]) -> Choice:
        """Score by these methods, and recommend a k."""
        self.candidates.add(self._with_neighbours() if {"elbow", "cv"} & {*methods} else self.ks)
        curves = {}
        picked = {}
        for method in methods:
            self.space.engine.progress(f"Scoring: {METHODS[method]}")
            curves[method], picked[method] = getattr(self, method)()
        curves.pop("elbow", None)
        widths = curves.get("silhouette", {})
        found = picks.clustered(picked, widths)
        best, reason = picks.recommend(picked, self.ks, widths, found)
        scores = tuple(
            Score(k, self.partitions[k].sse, **{m: finite(c.get(k)) for m, c in curves.items()})
            for k in self.ks
        )
        return Choice(
            recommended_k=best,
            reason=reason,
            has_clusters=found,
            scores=scores,
            picks=picked,
            rows=self.statistics.point_rows,
            skipped_rows=self.statistics.rows - self.statistics.point_rows,
            sampled_points=self.probe.points.rows if self.probe.sampled else None,
            notes=(*self.notes, *self._notes(picked)),
            warnings=tuple(
                f"The fit for k = {k} did not converge. Raise --max-iter, or try another --center."
                for k in self.ks
                if k in self.candidates.unsettled
            ),
        )

    def unfinished(self, picked: dict[str, int | None], last: int) -> bool:
        """Whether a larger k may well be better: separation is best among the `last` values."""
        ends = [k in self.ks[-last:] for m, k in picked.items() if m in ("silhouette", "gap")]
        room = len(self.ks) > 2 and self.ks[-1] < self.fitting.coresets.small.rows
        return room and bool(ends) and all(ends)

    def elbow(self) -> Finding:
        """The SSE at each k, and the k after which it falls little."""
        curve = {k: self.partitions[k].sse for k in self._with_neighbours()}
        return curve, picks.elbow(curve, self.ks)

    def silhouette(self) -> Finding:
        """The mean silhouette at each k, and the k with the highest."""
        scores = silhouettes(self.space, self.probe, [self.candidates.centers[k] for k in self.ks])
        curve = dict(zip(self.ks, scores, strict=True))
        return curve, picks.highest(curve, self.ks)

    def davies_bouldin(self) -> Finding:
        """The Davies-Bouldin index at each k, and the k with the lowest."""
        curve = {k: self.partitions[k].davies_bouldin(self.space.metric) for k in self.ks}
        return curve, picks.lowest(curve, [k for k in self.ks if k < self.partitions[k].rows])

    def calinski_harabasz(self) -> Finding:
        """The Calinski-Harabasz index at each k, and the k with the highest."""
        curve = {k: self.partitions[k].calinski_harabasz() for k in self.ks}
        return curve, picks.highest(curve, self.ks)

    def gap(self) -> Finding:
        """The gap statistic at each k, and the k that it picks."""
        partitions = {k: self.partitions[k] for k in self.ks}
        found = gaps(self.space, self.probe, partitions, own_rng(self.fitting, "gap"))
        return {k: gap.value for k, gap in found.items()}, picks.widest_gap(found, self.ks)

    def aic(self) -> Finding:
        """Akaike's information criterion at each k, and its pick."""
        return self._criterion(2)

    def bic(self) -> Finding:
        """The Bayesian information criterion at each k, and its pick."""
        return self._criterion(math.log(self.partitions[self.ks[0]].rows))

    def cv(self) -> Finding:
        """The error on held-out points at each k, and its pick."""
        fits = {k: self.candidates.centers[k] for k in self._with_neighbours()}
        errors = held_out_errors(self.space, self.probe, fits)
        curve = {k: error * self.statistics.weight for k, error in errors.items()}
        return curve, picks.elbow({k: math.log(e) for k, e in errors.items() if e}, self.ks)

    def hierarchy(self) -> Finding:
        """The step in Ward's dendrogram at each k, and the k with the largest."""
        curve = _steps(self.fitting, self.ks)
        return curve, picks.highest(curve, self.ks)

    def _criterion(self, penalty: float) -> Finding:
        varying = sum(spread.low < spread.high for spread in self.statistics.spreads)
        curve = {k: self.partitions[k].criterion(varying, penalty) for k in self.ks}
        return curve, picks.lowest(curve, self.ks)

    def _with_neighbours(self) -> list[int]:
        """The ks with one more on each side, so that a bend at either end shows."""
        wider = (self.ks[0] - 1, *self.ks, self.ks[-1] + 1)
        return [k for k in wider if 1 <= k <= self.fitting.coresets.small.rows]

    def _notes(self, picked: dict[str, int | None]) -> list[str]:
        notes = []
        exact = self.fitting.coresets.exact
        fitted = self.candidates.fitted
        measured = self.candidates.measured
        if fitted is not exact:
            notes.append(
                f"The centres were fitted on a sample of {fitted.rows:,} points, and measured on "
                + ("all rows." if measured is exact else f"one of {measured.rows:,}.")
            )
        pairwise = [METHODS[method] for method in ("silhouette", "gap", "cv") if method in picked]
        if self.probe.sampled and pairwise:
            notes.append(
                f"From a sample of {self.probe.points.rows:,} points: {', '.join(pairwise)}."
            )
        if self.unfinished(picked, last=1):
            notes.append(f"The scores still improve at k = {self.ks[-1]}. Try a wider --k.")
        return notes


def choose_automatically(
    engine: Engine, source: Source, definition: Definition, tuning: Tuning
) -> tuple[Fitting, Start, tuple[str, ...]]:
    """Choose k, and give the fitting and start that giving it would, with any warning."""
    dataset = prepare(engine, source, definition, DEFAULT_ENDS[0])
    choice, _ = compare_ks(dataset, definition, tuning)
    warnings = (choice.reason,) if choice.has_clusters is False else ()
    return *Fitting.with_start(dataset, definition, choice.recommended_k, tuning), warnings


def finite(value: float | None) -> float | None:
    """The value, or None for NaN or an infinity."""
    return value if value is not None and math.isfinite(value) else None


def read_candidates(value: Any) -> tuple[int, ...]:
    """Values of k from "2-10", "2,4,8", a number, a range or a list."""
    whole = parsing.whole(1, MAX_CLUSTERS)
    found = set[int]()
    try:
        for item in value if isinstance(value, range | list | tuple) else str(value).split(","):
            low, dash, high = str(item).partition("-")
            first = whole(low)
            last = whole(high if dash else low)
            if first > last:
                raise ValueError
            found.update(range(first, last + 1))
    except ValueError:
        found.clear()
    if not 0 < len(found) <= MAX_CANDIDATES:
        raise ValueError(
            f"a range such as 2-10 or a list such as 10,20,40: at most {MAX_CANDIDATES} values "
            f"from 1 to {MAX_CLUSTERS}"
        )
    return tuple(sorted(found))


def read_methods(value: Any) -> tuple[str, ...]:
    """Read and check the names of --method."""
    asked = {name.strip().lower().replace("-", "_") for name in parsing.names(value)}
    if not asked or not asked <= METHODS.keys():
        raise ValueError(f"some of {', '.join(METHODS)}")
    return tuple(name for name in METHODS if name in asked)
