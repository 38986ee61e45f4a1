"""The gates: what a result must pass to be published. Their rules are `gates/reasons`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.features import Feature
from kmeans_sql.errors import GateError, InputError
from kmeans_sql.model import Model
from kmeans_sql.options import GATES, Definition
from kmeans_sql.publish.delta import Delta
from kmeans_sql.publish.moves import Moves
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.scoring import output_columns
from kmeans_sql.publish.tables import Output
from kmeans_sql.results import Result
from kmeans_sql.store.layout import Layout
from kmeans_sql.store.versions import Version

#: The gates of a refresh whose model does not set them.
DEFAULT_SHRINK = 0.2
DEFAULT_DRIFT = 3.0
REFUSED = "Refused, and nothing was published: "
PUBLISHED_ON = ". The last published result is of "
_TYPICAL = ("earlier_rows", "earlier_nonzero", "earlier_size", "nonzero", "size")


def refusal(reason: str, advice: str) -> GateError:
    """The error for a result that a gate refuses."""
    return GateError(f"{REFUSED}{reason}.\n{advice}")


def refresh_limits(definition: Definition) -> Definition:
    """The definition with the gates that a refresh has by default."""
    shrink = DEFAULT_SHRINK if definition.max_shrink is None else definition.max_shrink
    return replace(definition, max_shrink=shrink, max_drift=definition.max_drift or DEFAULT_DRIFT)


def limits_moves(definition: Definition) -> bool:
    """Whether --max-moved is in force."""
    return definition.max_moved is not None and definition.max_moved < 1


def key_needed(obstacle: str) -> InputError:
    """The error for --max-moved on rows that have no key."""
    return InputError(
        f"--max-moved needs a unique key, but {obstacle}. "
        "Name one with --key, or lift the gate with --max-moved 1."
    )


def typical_sql(
    dialect: Dialect,
    limits: Definition,
    features: Sequence[Feature],
    source: str,
    layout: Layout,
    published: str,
    sides: tuple[str, str] | None = None,
) -> str | None:
    """The query of `gates/typical`, if --max-drift judges any column. `layout` is published.

    With the `sides` of a delta, the source is not read.
    """
    renamed = output_columns(layout.published)
    types = {c.name: c.type for c in layout.columns if c.kind == "number" and c.name in renamed}
    judged = [f for f in features if not f.is_text and f.column in types]
    if not judged or limits.max_drift in (None, "inf"):
        return None
    return dialect.render(
        "gates/typical",
        names=[f.column for f in judged],
        source=source,
        sides=sides,
        source_values=[dialect.as_float(dialect.quote(f.column), f.type) for f in judged],
        published=published,
        published_values=[
            dialect.as_float(dialect.quote(renamed[f.column]), types[f.column]) for f in judged
        ],
    )


def shifts_relation(dialect: Dialect, start: Model, later: Model) -> str:
    """Each coordinate of each centre, and what it was `earlier`."""
    types = {"cluster_id": "INTEGER", "dimension": "INTEGER"}
    rows = [
        (i, dimension, *pair)
        for i in start.ids
        for dimension, pair in enumerate(zip(start.point(i), later.point(i), strict=True), 1)
    ]
    return dialect.relation(
        types | dict.fromkeys(["earlier", "coordinate"], dialect.float_type), rows
    )


@dataclass(frozen=True)
class Baseline:
    """The last published result, if there is one."""

    rows: int = 0
    fitted_at: datetime | None = None
    sizes: Mapping[int, int] = field(default_factory=dict)
    limited_role: str | None = None

    @classmethod
    def of(cls, latest: Version) -> Self:
        """The figures of a model's latest version."""
        sizes = {i: segment.rows for i, segment in latest.segments.items()}
        result = latest.last_result
        role = latest.layout.context.limited_role
        return cls(result.fitted_rows, result.published_at, sizes, role)


@dataclass(frozen=True)
class Refit:
    """How a refresh began: the stored centres in today's units, and the weight that each drew."""

    start: Model
    #: None on a frozen night, when the centres keep all that they attract.
    attracted: Sequence[float] | None = None


@dataclass(frozen=True)
class Gates:
    """The `limits` of a definition, and with a `refit` the gates that every refresh has."""

    engine: Engine
    limits: Definition
    #: The version to compare with.
    latest: Version | None = None
    refit: Refit | None = None
    #: The rows of `gates/typical`, as a relation, once they are `measured`.
    columns: str | None = None

    @property
    def baseline(self) -> Baseline:
        """What the result is compared with."""
        return Baseline.of(self.latest) if self.latest else Baseline()

    def measured(self, published: Output, outcome: Outcome, delta: Delta | None) -> Self:
        """The gates with each column's typical size. Call this before the table is changed."""
        trusted = delta if delta and delta.trusting else None
        if not (self.latest and published.ours) or (trusted and not trusted.counts):
            return self
        engine = self.engine
        dialect = engine.dialect
        dataset = outcome.dataset
        relations = dataset.source.relation, self.latest.layout, engine.written(published.table)
        sides = trusted.sides() if trusted and trusted.knows_features else None
        typical = typical_sql(dialect, self.limits, dataset.features, *relations, sides)
        if not typical:
            return self
        types = {"place": "INTEGER", "name": dialect.text_type}
        types |= {name: dialect.float_type if "size" in name else "BIGINT" for name in _TYPICAL}
        return replace(self, columns=dialect.relation(types, engine.read(typical)))

    def enforce(self, result: Result, moves: Moves, limited_role: str | None = None) -> None:
        """Raise GateError with every reason to refuse the result."""
        given = any(getattr(self.limits, gate) is not None for gate in GATES)
        if not (given or moves.key_lost):
            return
        dialect = self.engine.dialect
        refit = self.refit
        turnover = None
        if moves.changes and moves.gone_rows:
            turnover = f"({dialect.render('gates/turnover', changes=moves.changes.sql)})"
        sql = dialect.render(
            "gates/refusal",
            limits=self.limits,
            key=result.key,
            run=self._figures(result, moves, limited_role if refit else None),
            clusters=self._clusters(result),
            columns=self.columns,
            turnover=turnover,
            shifts=refit and shifts_relation(dialect, refit.start, result.fitted),
        )
        if reasons := "; ".join(reason for _, reason in sorted(self.engine.read(sql))):
            if self.baseline.fitted_at:
                reasons += f"{PUBLISHED_ON}{self.baseline.fitted_at:%Y-%m-%d}"
            raise refusal(reasons, "Check the source. If the change is real, add --force once.")

    def _figures(self, result: Result, moves: Moves, role: str | None) -> dict[str, str]:
        dialect = self.engine.dialect
        counts = {
            "rows": result.rows,
            "earlier_rows": self.baseline.rows,
            "iterations": result.iterations,
            "converged": result.converged,
            "moved": moves.moved_rows,
            "new": moves.new_rows,
            "gone": moves.gone_rows,
        }
        return {
            **{name: f"CAST({dialect.literal(n)} AS BIGINT)" for name, n in counts.items()},
            "key_lost": f"{int(moves.key_lost)} = 1",
            "role": dialect.text(role) if role else "",
            "earlier_role": dialect.literal(self.baseline.limited_role),
        }

    def _clusters(self, result: Result) -> str:
        dialect = self.engine.dialect
        refit = self.refit
        held = self.baseline.sizes
        attracted = {cluster.id: float(cluster.size) for cluster in result.clusters}
        if refit and refit.attracted:
            attracted = dict(zip(refit.start.ids, refit.attracted, strict=True))
        labels = refit.start.labels if refit else result.fitted.labels
        types = {"cluster_id": "INTEGER", "label": dialect.text_type, "row_count": "BIGINT"}
        return dialect.relation(
            types | {"held": "BIGINT", "attracted": dialect.float_type},
            [
                (c.id, label, c.size, held.get(c.id, 0), attracted[c.id])
                for c, label in zip(result.clusters, labels, strict=True)
            ],
        )
