"""Classifying rows with a model, for the clusters table and for `predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.backends.kernel import SumKernel
from kmeans_sql.cluster.assign import assign, workload
from kmeans_sql.data.features import Feature
from kmeans_sql.data.points import Reader
from kmeans_sql.model import Model
from kmeans_sql.store.layout import Layout

SCORE_COLUMNS = ("cluster_id", "cluster_label", "distance")


def output_columns(columns: Sequence[str]) -> dict[str, str]:
    """The name that each copied source column has beside the scores."""
    return names.beside(dict.fromkeys(columns), SCORE_COLUMNS)


def key_among_scores(layout: Layout) -> list[str]:
    """The key's columns, as the clusters table names them."""
    renamed = output_columns(layout.published)
    return [renamed[name] for name in layout.key]


def score(
    model: Model,
    reader: Reader,
    columns: Mapping[str, str],
    kernel: SumKernel | None = None,
    labels: Sequence[str] | None = None,
) -> str:
    """Each row's `columns`, given as source name to output name, and then its scores.

    `kernel` and `labels` replace the model's own with SQL, in the order of `model.ids`.
    """
    dialect = reader.dialect
    aliases = names.numbered("o", len(columns))
    carry = {a: f"source.{dialect.quote(c)}" for a, c in zip(aliases, columns, strict=True)}
    metric = model.metric
    gaps = not reader.complete
    if kernel is None:
        work = workload(dialect, metric, [model.centers], gaps=gaps)
        kernel = dialect.kernels(dialect).with_columns(work)
    assigned = partial(assign, kernel, metric, reader.rows(carry))
    distance = partial(metric.published, dialect, reader.xs)
    return dialect.render(
        "score",
        columns=dict(zip(aliases, columns.values(), strict=True)),
        ids=model.ids,
        labels=labels or [dialect.text(model.labels[cluster_id - 1]) for cluster_id in model.ids],
        distance_and_source=kernel.own_distance(assigned, aliases, distance),
    )


@dataclass(frozen=True)
class Scoring:
    """Classifies a relation's rows. Its `copied` columns, with the features, go to the output."""

    model: Model
    reader: Reader
    copied: Sequence[str]
    soft: bool

    @property
    def memberships(self) -> list[str]:
        """The names of the columns that --soft adds."""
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
        dialect = self.reader.dialect
        shown = [*self.columns().values(), *SCORE_COLUMNS]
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


def count_unseen(engine: Engine, relation: str, features: Sequence[Feature]) -> dict[str, int]:
    """Count the rows with a category that the model has not seen, by column."""
    texts = [feature for feature in features if feature.is_text]
    if not texts:
        return {}
    (counts,) = engine.read(engine.dialect.render("unseen", relation=relation, features=texts))
    return {f.column: int(count) for f, count in zip(texts, counts, strict=True) if count}


def describe_unseen(unseen: dict[str, int]) -> str:
    """The warning about unseen categories."""
    places = ", ".join(f"{count:,} in {column}" for column, count in unseen.items())
    return f"Values that the model has not seen: {places}."
