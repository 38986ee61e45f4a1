"""Classifying the rows of any relation with a stored model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeans_sql import names
from kmeans_sql.data.features import Feature
from kmeans_sql.data.points import Reader
from kmeans_sql.model import Model
from kmeans_sql.results.score import SCORE_COLUMNS, score


@dataclass(frozen=True)
class Scoring:
    """`copied` are the columns of the reader's relation to output; the features are among them."""

    model: Model
    reader: Reader
    copied: Sequence[str]
    soft: bool

    @property
    def memberships(self) -> list[str]:
        return names.numbered("membership_", self.model.k) if self.soft else []

    def columns(self) -> dict[str, str]:
        """The name of each copied column in the output."""
        return names.beside(dict.fromkeys(self.copied), [*SCORE_COLUMNS, *self.memberships])

    def features(self) -> list[Feature]:
        """The features, as the output names them."""
        columns = self.columns()
        return [replace(f, column=columns[f.column]) for f in self.reader.features]

    def rows(self) -> str:
        """A query for the copied columns, the scores and any memberships."""
        scored = score(self.model, self.reader, self.columns())
        if not self.soft:
            return scored
        dialect, shown = self.reader.dialect, [*self.columns().values(), *SCORE_COLUMNS]
        columns = dict(zip(names.numbered("o", len(shown)), shown, strict=True))
        carry = {alias: f"source.{dialect.quote(name)}" for alias, name in columns.items()}
        again = replace(self.reader, relation=f"({scored})", features=self.features(), weight=None)
        return dialect.render(
            "soft",
            points=again.rows({**carry, "assigned": "source.cluster_id"}),
            columns=columns,
            xs=again.xs,
            centers=[self.model.point(i) for i in sorted(self.model.ids)],
            power=self.model.metric.power,
            memberships=self.memberships,
        )
