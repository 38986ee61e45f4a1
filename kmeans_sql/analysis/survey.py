"""Comparing values of k by several methods."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from kmeans_sql.analysis import picks
from kmeans_sql.analysis.candidates import Candidates
from kmeans_sql.analysis.choice import METHODS, Choice, Score, finite
from kmeans_sql.analysis.gap import gaps
from kmeans_sql.analysis.probe import Probe, own_chance
from kmeans_sql.analysis.quality import silhouettes
from kmeans_sql.analysis.validation import held_out_errors
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.errors import TooFewPointsError
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.hierarchy import hierarchies
from kmeans_sql.options import Definition

#: With no range given, k goes from 2 to the first of these, or to a later one if the data asks.
DEFAULT_ENDS = (10, 20, 30)
Finding = tuple[picks.Curve, int | None]


def survey(
    dataset: Dataset,
    definition: Definition,
    ks: Sequence[int] = (),
    methods: Sequence[str] = tuple(METHODS),
) -> tuple[Choice, Candidates]:
    """Score each k, and recommend one."""
    try:
        fitting = Fitting.begin(dataset, definition, ks[-1] if ks else DEFAULT_ENDS[-1])
    except TooFewPointsError:
        fitting = Fitting.begin(dataset, definition, ks[0] if ks else 2)
    candidates, points = Candidates(fitting), fitting.summary.small.rows
    probe = Probe.of(fitting)
    if ks:
        possible = [k for k in ks if k <= points]
        notes = [f"k stops at {points}, the number of distinct points."] * (points < ks[-1])
        return Comparison(candidates, probe, possible, notes).choice(methods), candidates
    most = min(points, max(dataset.census.point_rows // 2, 2))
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
    chance = own_chance(fitting, "hierarchy")
    (tree,) = hierarchies(fitting.space, fitting.summary.small, ks[-1], chance)
    return {k: tree.height(k - 1) / tree.height(k) for k in ks if k > 1 and tree.height(k)}


@dataclass
class Comparison:
    """Each of METHODS is a method here, which gives its scores and its pick."""

    candidates: Candidates
    probe: Probe
    ks: Sequence[int]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.fitting, self.partitions = self.candidates.fitting, self.candidates.partitions
        self.space, self.census = self.fitting.space, self.fitting.dataset.census

    def choice(self, methods: Sequence[str]) -> Choice:
        self.candidates.add(self._with_neighbours() if {"elbow", "cv"} & {*methods} else self.ks)
        curves, picked = {}, {}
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
            rows=self.census.point_rows,
            skipped_rows=self.census.rows - self.census.point_rows,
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
        room = len(self.ks) > 2 and self.ks[-1] < self.fitting.summary.small.rows
        return room and bool(ends) and all(ends)

    def elbow(self) -> Finding:
        curve = {k: self.partitions[k].sse for k in self._with_neighbours()}
        return curve, picks.elbow(curve, self.ks)

    def silhouette(self) -> Finding:
        scores = silhouettes(self.space, self.probe, [self.candidates.centers[k] for k in self.ks])
        curve = dict(zip(self.ks, scores, strict=True))
        return curve, picks.highest(curve, self.ks)

    def davies_bouldin(self) -> Finding:
        curve = {k: self.partitions[k].davies_bouldin(self.space.metric) for k in self.ks}
        return curve, picks.lowest(curve, [k for k in self.ks if k < self.partitions[k].rows])

    def calinski_harabasz(self) -> Finding:
        curve = {k: self.partitions[k].calinski_harabasz() for k in self.ks}
        return curve, picks.highest(curve, self.ks)

    def gap(self) -> Finding:
        partitions = {k: self.partitions[k] for k in self.ks}
        found = gaps(self.space, self.probe, partitions, own_chance(self.fitting, "gap"))
        return {k: gap.value for k, gap in found.items()}, picks.widest_gap(found, self.ks)

    def aic(self) -> Finding:
        return self._criterion(2)

    def bic(self) -> Finding:
        return self._criterion(math.log(self.partitions[self.ks[0]].rows))

    def cv(self) -> Finding:
        fits = {k: self.candidates.centers[k] for k in self._with_neighbours()}
        errors = held_out_errors(self.space, self.probe, fits)
        curve = {k: error * self.census.weight for k, error in errors.items()}
        return curve, picks.elbow({k: math.log(e) for k, e in errors.items() if e}, self.ks)

    def hierarchy(self) -> Finding:
        curve = _steps(self.fitting, self.ks)
        return curve, picks.highest(curve, self.ks)

    def _criterion(self, penalty: float) -> Finding:
        varying = sum(spread.low < spread.high for spread in self.census.spreads)
        curve = {k: self.partitions[k].criterion(varying, penalty) for k in self.ks}
        return curve, picks.lowest(curve, self.ks)

    def _with_neighbours(self) -> list[int]:
        """A bend at either end of the range shows only with one more k on that side."""
        wider = (self.ks[0] - 1, *self.ks, self.ks[-1] + 1)
        return [k for k in wider if 1 <= k <= self.fitting.summary.small.rows]

    def _notes(self, picked: dict[str, int | None]) -> list[str]:
        notes, exact = [], self.fitting.summary.exact
        fitted, measured = self.candidates.fitted, self.candidates.measured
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
