"""The report as one HTML file, with no script and nothing to fetch."""

from base64 import b64encode
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

import jinja2

from kmeans_sql import names
from kmeans_sql.data.features import Category, Feature, Timestamp, unscaled
from kmeans_sql.publish.describe import describe
from kmeans_sql.reports import style
from kmeans_sql.reports.facts import MAX_RUNS, Facts, change_of, history_of
from kmeans_sql.reports.sample import Scores
from kmeans_sql.reports.scatter import scatter
from kmeans_sql.reports.style import render
from kmeans_sql.reports.timeline import Timeline
from kmeans_sql.results import Profile
from kmeans_sql.results.lines import Line, lines_of, shade
from kmeans_sql.results.printing import headline
from kmeans_sql.results.text import amount, percent, rough
from kmeans_sql.rfm import MEANINGS

#: The cards and the heatmap show at most so many of the features, the most telling.
MAX_TRAITS = 6
MAX_MAPPED = 30
#: Deviations from the mean at which a bar is full.
FULL_BAR = 2.5


def page(title: str, facts: Facts, profile: Profile, timeline: Timeline, scores: Scores) -> str:
    """Render the report as HTML."""
    model = facts.model
    definition = facts.model.definition
    noun = profile.noun
    cards = cards_of(facts)
    ranked = most_telling(cards)
    picture = render(scatter(facts.sample, model.labels), "svg")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kmeans_sql.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        colour=style.colour,
        glyph=style.glyph,
        percent=percent,
        shade=shade,
        grouped="{:,}".format,
        counted=lambda count: style.counted(count, noun),
        day=lambda moment: f"{moment.day} {moment:%B %Y}",
        short_day=lambda moment: f"{moment.day} {moment:%b %Y}",
        moment=lambda moment: f"{moment.day} {moment:%b %Y, %H:%M}",
    )
    return environment.get_template("report.html").render(
        title=title,
        facts=facts,
        profile=profile,
        headline=partial(headline, profile),
        heatmap=heatmap_of(profile, hidden=ranked[MAX_MAPPED:]),
        model=model,
        definition=definition,
        table=definition.table and names.split(definition.table, ".")[-1],
        noun=noun,
        meanings=MEANINGS if model.orders else {},
        cards=cards,
        telling=ranked[:MAX_TRAITS],
        overall=overall_of(facts),
        picture=b64encode(picture).decode(),
        verdicts=verdicts_of(scores.silhouette, scores.davies_bouldin, facts.explained, noun),
        estimated=scores.sampled,
        change=change_of(facts),
        history=history_of(facts),
        max_runs=MAX_RUNS,
        timeline=timeline,
    )


@dataclass(frozen=True)
class Trait:
    """How a segment differs from all rows in one column."""

    column: str
    value: str
    comparison: str
    #: Deviations from the mean of all rows.
    offset: float

    @property
    def bar(self) -> float:
        """From -1, far below the mean, to 1."""
        return max(-1.0, min(1.0, self.offset / FULL_BAR))


@dataclass(frozen=True)
class Card:
    """One segment, as the report shows it."""

    id: int
    label: str
    size: int
    share: float
    description: str
    traits: Sequence[Trait]


@dataclass(frozen=True)
class Overall:
    """One column over all rows: the mean and the deviation on each of its axes."""

    feature: Feature
    means: Sequence[float]
    deviations: Sequence[float]

    def show(self, values: Sequence[float]) -> str:
        """A centre's values as the reader sees them."""
        value = self.feature.decode(values)
        if not isinstance(value, float):
            return value if isinstance(value, str) else rough(value, self.deviations[0])
        if self.feature.kind == "log":
            return amount(value)
        # What is left of a zero after scaling and averaging is not worth showing.
        deviation = self.deviations[0]
        return amount(value if abs(value) > 1e-6 * deviation else 0, 10 * deviation)

    def trait(self, values: Sequence[float]) -> Trait:
        """Compare a centre's values with those of all rows."""
        shown = self.show(values)
        axis = 0
        if isinstance(self.feature, Category):
            axis = self.feature.levels.index(shown)
        deviation = self.deviations[axis]
        offset = (values[axis] - self.means[axis]) / deviation if deviation else 0.0
        return Trait(self.feature.column, shown, self._compare(values, axis, offset), offset)

    def _compare(self, values: Sequence[float], axis: int, offset: float) -> str:
        if isinstance(self.feature, Category):
            own = max(0, min(1, round(values[axis], 9)))
            return f"{percent(own)} of this segment, {percent(self.means[axis])} of all"
        # The mean of logarithms is not what a reader would get by averaging the column.
        usual = "the typical" if self.feature.kind in ("log", "ordinal") else "the average of"
        average = f"{usual} {self.show(self.means)}"
        sides = ("before", "after") if isinstance(self.feature, Timestamp) else ("below", "above")
        side = sides[offset > 0]
        value = self.feature.decode(values)
        mean = self.feature.decode(self.means)
        if abs(offset) < 0.1 or self.show(self.means) == self.show(values):
            return f"close to {average}"
        # A ratio says little of a column with negative values, or one that is far from zero.
        if not (
            isinstance(value, float) and isinstance(mean, float) and self._has_ratio(value, mean)
        ):
            return f"{side} {average}"
        if value >= 2 * mean:
            return f"{amount(round(value / mean, 1))} times {average}"
        return f"{percent(abs(value / mean - 1))} {side} {average}"

    def _has_ratio(self, value: float, mean: float) -> bool:
        return (
            value >= 0 and self.means[0] > self.deviations[0] / 10 and abs(value / mean - 1) > 0.01
        )


def overall_of(facts: Facts) -> list[Overall]:
    """Each column over all rows."""
    return [
        Overall(f, [axis.mean for axis in f.axes], [axis.deviation for axis in f.axes])
        for f in facts.model.features
    ]


def cards_of(facts: Facts) -> list[Card]:
    """A card for each segment."""
    model = facts.model
    overall = overall_of(facts)
    cards = []
    for i, (label, group) in enumerate(zip(model.labels, facts.sample.groups, strict=True), 1):
        values = unscaled(model.features, group.center)
        traits = [column.trait(own) for column, own in zip(overall, values, strict=True)]
        share = group.size / model.fitted_rows
        cards.append(Card(i, label, group.size, share, describe(model, i), traits))
    return cards


def most_telling(cards: Sequence[Card]) -> list[str]:
    """The features, by how far they set the segments apart. All cards show the same first few."""
    ranked = [sorted(card.traits, key=lambda trait: -abs(trait.offset)) for card in cards]
    # Each segment's strongest trait comes before any second strongest.
    by_turn = (
        sorted(turn, key=lambda trait: -abs(trait.offset)) for turn in zip(*ranked, strict=True)
    )
    return list(dict.fromkeys(trait.column for turn in by_turn for trait in turn))


def heatmap_of(profile: Profile, hidden: Sequence[str]) -> list[tuple[Line, list[str]]]:
    """Each line of the heatmap, with its values as text."""
    return [(line, _texts(line)) for line in lines_of(profile) if line.column not in hidden]


def _texts(line: Line) -> list[str]:
    present: list[Any] = [value for value in line.values if value is not None]
    width = max(present) - min(present) if present else 0
    spread = width / timedelta(days=1) if isinstance(width, timedelta) else 10 * width
    return [
        percent(value) if line.is_share and isinstance(value, float) else rough(value, spread)
        for value in line.values
    ]


@dataclass(frozen=True)
class Scale:
    """A question, and the answer for each range of one score."""

    question: str
    bounds: tuple[float, ...]
    #: One more than the bounds, from the lowest score up: a grade, an answer and what it means.
    answers: tuple[tuple[str, str, str], ...]
    #: Names the score, for a reader who wants to check it.
    small_print: str


@dataclass(frozen=True)
class Verdict:
    """One score, as the answer to a plain question."""

    question: str
    grade: str
    answer: str
    meaning: str
    small_print: str


_SILHOUETTE = Scale(
    "Are the segments distinct?",
    (0.25, 0.5, 0.7),
    (
        ("poor", "Barely", "They are slices of one crowd. Many {noun}s would fit a neighbour too."),
        ("fair", "Partly", "They differ, but blend at the edges, as real data often does."),
        ("good", "Yes", "Most {noun}s are clearly closer to their own segment than to any other."),
        ("good", "Very", "There is clear space between them, and few {noun}s are in doubt."),
    ),
    "Silhouette {score:.2f}, from -1 to 1. Higher is better.",
)


_DAVIES_BOULDIN = Scale(
    "Do neighbours overlap?",
    (0.5, 1.0),
    (
        ("good", "Hardly", "Each segment is small beside the distance to its closest neighbour."),
        ("fair", "A little", "Neighbours touch, so a {noun} near a border could go either way."),
        ("poor", "Yes", "Segments are wide beside the distance between them. Borders are soft."),
    ),
    "Davies-Bouldin index {score:.2f}, from 0 up. Lower is better.",
)


_EXPLAINED = Scale(
    "How much do they explain?",
    (0.35, 0.6),
    tuple(
        (grade, answer, "The segments account for {share} of the differences between {noun}s.")
        for grade, answer in (("poor", "Little"), ("fair", "A fair part"), ("good", "Most"))
    ),
    "Share of the variance between segments. It rises with their number.",
)


def verdicts_of(
    silhouette: float | None, davies_bouldin: float | None, explained: float | None, noun: str
) -> list[Verdict]:
    """A verdict for each score that is defined."""
    found = []
    scores = {_SILHOUETTE: silhouette, _DAVIES_BOULDIN: davies_bouldin, _EXPLAINED: explained}
    for scale, score in scores.items():
        if score is not None:
            grade, answer, meaning = scale.answers[bisect_right(scale.bounds, round(score, 2))]
            meaning = meaning.format(noun=noun, share=percent(score))
            small_print = scale.small_print.format(score=score)
            found.append(Verdict(scale.question, grade, answer, meaning, small_print))
    return found
