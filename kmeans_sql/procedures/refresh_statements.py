"""The driver's statements for one model's refresh, on a procedure's variables and tables."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from kmeans_sql import names
from kmeans_sql.data.points import Reader
from kmeans_sql.data.statistics import MAX_VALUE
from kmeans_sql.fit.assignment import assign
from kmeans_sql.fit.geometry import Unsquared
from kmeans_sql.fit.operand import ROUNDING
from kmeans_sql.procedures.lloyd import Steps, centers_as
from kmeans_sql.procedures.refresh_scaling import on_variables, scaling_statements
from kmeans_sql.results.gates import refresh_limits, typical_sql
from kmeans_sql.results.moves import moves_rows, no_moves
from kmeans_sql.results.plan import Plan
from kmeans_sql.results.score import SCORE_COLUMNS, output_columns, score
from kmeans_sql.sql.dialect import Dialect
from kmeans_sql.sql.render import environment


class Target(Plan):
    """A plan, with the names that its procedure uses."""

    @property
    def dialect(self) -> Dialect:
        return self.store.engine.dialect

    @property
    def published(self) -> dict[str, str]:
        """The source columns of the clusters table, and their names there."""
        return output_columns(self.layout.published)

    @property
    def scored(self) -> dict[str, str]:
        """Those, and the weight."""
        taken = [name.lower() for name in (*self.published.values(), *SCORE_COLUMNS)]
        return names.beside((c.name for c in self.layout.columns), taken) | self.published

    @property
    def center(self) -> str:
        return self.model.definition.center or ("mean" if self.model.metric.squared else "median")

    @cached_property
    def spelling(self) -> Any:
        """How the dialect's procedure names things, and whether it `folds`."""
        return environment(self.dialect).get_template("procedures/refresh_parts.sql").module

    def sql(self, role: str) -> str:
        return self.store.engine.sql(self.outputs[role].table)

    def own_rows(self, role: str) -> str:
        """An output's rows, without those of any table that may come to inherit from it."""
        return self.store.engine.written(replace(self.outputs[role].table, has_children=True))


def fit_statements(
    target: Target, keep_scaling: bool, tidy: Callable[[str], str]
) -> dict[str, Any]:
    """From the copy of the source to each row's cluster and each cluster's size."""
    dialect, model, spelling = target.dialect, target.model, target.spelling
    weight = target.source.weight(model.definition)
    copy = spelling.temporary("source")
    stored = Reader(dialect, copy, model.features, weight, unit_length=model.metric.unit_length)
    reader = on_variables(stored, spelling.axis)
    xs, carry = reader.xs, ["w"] * bool(weight)
    ids = [str(order) for order in range(1, model.k + 1)]
    centers = centers_as(dialect, spelling.center, ids, xs)
    metric = model.metric if target.center == "mean" else Unsquared(model.metric.power)
    points, fold = spelling.temporary("points"), ""
    measured = assign(dialect, metric, points, centers, measure=True)
    steps = Steps(dialect, xs, assign(dialect, metric, points, centers, carry), bool(weight))
    if spelling.folds and metric.euclidean:
        scan = partial(assign, dialect, metric, spelling.temporary("fold"), centers, ["w"])
        steps = Steps(dialect, xs, scan(), weighted=True)
        fold = steps.fold(scan(margin=spelling.variable("margin")))
    labels = [spelling.label.format(id=order) for order in ids]
    weighing = weight and weight.values(dialect, dialect.quote(target.scored[weight.column]))[0]
    texts = [feature for feature in model.features if feature.is_text]
    published = target.layout, target.own_rows("clusters")
    limits = refresh_limits(model.definition)
    statements = {
        **scaling_statements(stored, model.definition.scale, keep_scaling, spelling),
        "points": _select(dialect, {name: name for name in [*carry, *xs]}, reader.points()),
        "means": _update(target, steps),
        "fold": fold,
        "farthest": steps.farthest(measured, model.k, metric.squared),
        "scored": score(model, reader, target.scored, centers, labels),
        "sizes": dialect.render("sizes", scored=spelling.temporary("scored"), weight=weighing),
        "typical": typical_sql(dialect, limits, model.features, copy, *published) or "",
        "unseen": dialect.render("unseen", relation=copy, features=texts) if texts else "",
    }
    checks = list(_checks(stored, model.definition.missing == "error"))
    return {name: tidy(sql) for name, sql in statements.items()} | {"checks": checks}


def move_statements(target: Target, tidy: Callable[[str], str]) -> dict[str, str]:
    """From the published rows and the next to the rows of the moves table."""
    dialect, key = target.dialect, target.layout.key
    published = [target.published[column] for column in key]
    keys = list(map(dialect.quote, published))
    before, after = target.own_rows("clusters"), target.spelling.temporary("scored")
    changes = target.spelling.temporary("changes")
    statements = {
        "repeated_before": dialect.render("repeated", relation=before, names=keys),
        "repeated_after": dialect.render("repeated", relation=after, names=keys),
        "changes": dialect.render("moves", before=before, after=after, keys=keys),
        "counts": dialect.render("move_counts", changes=changes),
        "rows": moves_rows(dialect, changes, key),
        "none": no_moves(dialect, before, key, published),
    }
    return {name: tidy(sql) for name, sql in statements.items()}


def _update(target: Target, steps: Steps) -> str:
    """A row for each cluster that has points: `cluster`, its `weight` and its next centre."""
    dialect, xs = steps.dialect, steps.xs
    if target.center == "mean":
        update = steps.update(steps.assigned)
    else:
        shape = {"weighted": steps.weighted, "batch": False, "measure": False}
        update = dialect.render(
            "centers/median", assigned=steps.assigned, xs=xs, rounding=ROUNDING, **shape
        )
    divisor = ""
    if target.model.metric.unit_length:
        divisor = f" / COALESCE(NULLIF(SQRT({dialect.macro('squared_length', xs)}), 0), 1)"
    columns = {"cluster": "cluster", "weight": "weight"} | {x: x + divisor for x in xs}
    return _select(dialect, columns, f"(\n{update}\n)")


def _checks(reader: Reader, complete: bool) -> Iterator[tuple[str, str]]:
    """Each condition on a row for which the driver refuses a source, with the reason."""
    dialect = reader.dialect
    for feature in reader.features:
        column = dialect.quote(feature.column)
        if invalid := feature.invalid(dialect, column):
            fault = (
                "that --ordinal does not list" if feature.is_text else "of -1 or less, under --log"
            )
            yield invalid, f"{feature.column} holds a value {fault}. Mend the source."
    numbers = replace(reader, features=[f for f in reader.features if f.kind == "number"])
    if values := numbers.values():
        huge = " OR ".join(f"ABS({value}) > {dialect.number(MAX_VALUE)}" for value in values)
        yield huge, f"Some values are beyond {MAX_VALUE:g}. Mend the source."
    if weight := reader.weight_sql():
        negative = f"{weight} < 0 AND " + " AND ".join(reader.usable())
        yield negative, "The weight is negative in some rows. Mend the source."
    if complete:
        missing = f"CASE WHEN {' AND '.join(reader.usable())} THEN 0 ELSE 1 END = 1"
        yield missing, "Some rows have NULL, NaN or Infinity, under --missing error. Mend them."


def _select(dialect: Dialect, columns: dict[str, str], relation: str) -> str:
    return dialect.render("select", columns=columns, relation=relation, where=(), fenced=False)
