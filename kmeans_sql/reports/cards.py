"""A card for each segment: its size, its description, and its centre against all rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_sql.data.features import Category, Feature, unscaled
from kmeans_sql.reports.facts import Facts
from kmeans_sql.reports.style import amount, percent
from kmeans_sql.results.describe import describe

#: A card shows at most this many columns, the most telling.
MAX_TRAITS = 6
#: Deviations from the mean at which a bar is full.
FULL_BAR = 2.5


@dataclass(frozen=True)
class Trait:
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
    id: int
    label: str
    size: int
    share: float
    description: str
    traits: Sequence[Trait]

    @property
    def telling(self) -> list[Trait]:
        strongest = sorted(self.traits, key=lambda trait: -abs(trait.offset))[:MAX_TRAITS]
        return [trait for trait in self.traits if trait in strongest]


@dataclass(frozen=True)
class Overall:
    """One column over all rows: the mean and the deviation on each of its axes."""

    feature: Feature
    means: Sequence[float]
    deviations: Sequence[float]

    def show(self, values: Sequence[float]) -> str:
        value = self.feature.decode(values)
        if isinstance(value, str):
            return value
        if self.feature.kind == "log":
            return amount(value)
        # What is left of a zero after scaling and averaging is not worth showing.
        deviation = self.deviations[0]
        return amount(value if abs(value) > 1e-6 * deviation else 0, 10 * deviation)

    def trait(self, values: Sequence[float]) -> Trait:
        shown, axis = self.show(values), 0
        if isinstance(self.feature, Category):
            axis = self.feature.levels.index(shown)
        deviation = self.deviations[axis]
        offset = (values[axis] - self.means[axis]) / deviation if deviation else 0.0
        return Trait(self.feature.column, shown, self._compare(values, axis, offset), offset)

    def _compare(self, values: Sequence[float], axis: int, offset: float) -> str:
        if isinstance(self.feature, Category):
            return f"{percent(self.means[axis])} of all are {self.feature.levels[axis]}"
        # The mean of logarithms is not what a reader would get by averaging the column.
        usual = "the average of" if self.feature.kind == "number" else "the typical"
        average, side = f"{usual} {self.show(self.means)}", "above" if offset > 0 else "below"
        value, mean = self.feature.decode(values), self.feature.decode(self.means)
        if abs(offset) < 0.1 or self.show(self.means) == self.show(values):
            return f"close to {average}"
        # A ratio says little of a column with negative values, or one that is far from zero.
        if isinstance(value, str) or isinstance(mean, str) or not self._has_ratio(value, mean):
            return f"{side} {average}"
        if value >= 2 * mean:
            return f"{amount(round(value / mean, 1))} times {average}"
        return f"{percent(abs(value / mean - 1))} {side} {average}"

    def _has_ratio(self, value: float, mean: float) -> bool:
        return (
            value >= 0 and self.means[0] > self.deviations[0] / 10 and abs(value / mean - 1) > 0.01
        )


def overall_of(facts: Facts) -> list[Overall]:
    return [
        Overall(f, [axis.mean for axis in f.axes], [axis.deviation for axis in f.axes])
        for f in facts.model.features
    ]


def cards_of(facts: Facts) -> list[Card]:
    model, overall, cards = facts.model, overall_of(facts), []
    for i, (label, group) in enumerate(zip(model.labels, facts.sample.groups, strict=True), 1):
        values = unscaled(model.features, group.center)
        traits = [column.trait(own) for column, own in zip(overall, values, strict=True)]
        share = group.size / model.fitted_rows
        cards.append(Card(i, label, group.size, share, describe(model, i), traits))
    return cards
