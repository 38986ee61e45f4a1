"""The driver's statements for one model's refresh, on a procedure's variables and tables."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kmeans_sql import names
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.templates import environment
from kmeans_sql.cluster.assign import ROUNDING, assign, assign_with_rival
from kmeans_sql.cluster.metric import Unsquared
from kmeans_sql.data.features import Axis, Feature, axes_of, with_axes
from kmeans_sql.data.points import Reader
from kmeans_sql.data.scaling import scaling_sql, statistics_sql
from kmeans_sql.data.snapshot import faults
from kmeans_sql.options import Definition
from kmeans_sql.procedures.lloyd import Steps, spelled_kernel
from kmeans_sql.publish.delta import KINDS, SCORE_KINDS, centroid_kinds, comparison
from kmeans_sql.publish.gates import refresh_limits, typical_sql
from kmeans_sql.publish.moves import moves_rows, no_moves
from kmeans_sql.publish.plan import Plan
from kmeans_sql.publish.scoring import SCORE_COLUMNS, key_among_scores, output_columns, score
from kmeans_sql.rfm.orders import OrderTable


class Target(Plan):
    """A plan, with the names that its procedure uses."""

    @property
    def dialect(self) -> Dialect:
        """The dialect of the model's database."""
        return self.store.engine.dialect

    @property
    def published(self) -> dict[str, str]:
        """The source columns of the clusters table, and their names there."""
        return output_columns(self.layout.published)

    @property
    def scored(self) -> dict[str, str]:
        """The published columns, and the weight."""
        taken = [name.lower() for name in (*self.published.values(), *SCORE_COLUMNS)]
        return names.beside((c.name for c in self.layout.columns), taken) | self.published

    @property
    def center(self) -> str:
        """The kind of centre: mean, median or medoid."""
        return self.model.definition.center_rule

    @cached_property
    def spelling(self) -> Any:
        """How the dialect's procedure names things, and whether it `prunes`."""
        return environment(self.dialect).get_template("procedures/refresh_parts").module

    def sql(self, role: str) -> str:
        """The quoted name of the output that has this role."""
        return self.store.engine.sql(self.outputs[role].table)

    def own_rows(self, role: str) -> str:
        """An output's rows, without those of any table that may come to inherit from it."""
        return self.store.engine.written(replace(self.outputs[role].table, has_children=True))


def copy_statement(target: Target) -> str:
    """The query of the source. For RFM, a business date that is given is the reference day."""
    engine = target.store.engine
    columns = [column.name for column in target.layout.columns]
    copy = target.source.select(engine, columns)
    if target.model.orders is None:
        return copy
    day = target.spelling.given_day
    dated = OrderTable.find(engine, target.model.orders).customers(day)
    listed = ", ".join(map(target.dialect.quote, columns))
    return (
        f"{copy} WHERE {day} IS NULL\nUNION ALL\n"
        f"SELECT {listed} FROM (\n{dated}\n) AS dated WHERE {day} IS NOT NULL"
    )


def fit_statements(
    target: Target, keep_scaling: bool, tidy: Callable[[str], str]
) -> dict[str, Any]:
    """From the copy of the source to each row's cluster and each cluster's size."""
    dialect = target.dialect
    model = target.model
    spelling = target.spelling
    weight = target.source.weight(model.definition)
    copy = spelling.temporary("source")
    stored = Reader(dialect, copy, model.features, weight, unit_length=model.metric.unit_length)
    reader = on_variables(stored, spelling.axis)
    xs = reader.xs
    carry = ["w"] if weight else []
    ids = [str(order) for order in range(1, model.k + 1)]
    kernel = spelled_kernel(dialect, spelling.center, ids, xs, power=model.metric.power)
    metric = model.metric if target.center == "mean" else Unsquared(model.metric.power)
    points = spelling.temporary("points")
    measured = assign(kernel, metric, points, measure=True)
    steps = Steps(dialect, xs, assign(kernel, metric, points, carry), bool(weight))
    compress = ""
    if spelling.prunes and metric.euclidean:
        pruned = spelling.temporary("fold")
        bound = spelling.variable("margin")
        steps = Steps(dialect, xs, assign(kernel, metric, pruned, ["w"]), weighted=True)
        compress = steps.compress(assign_with_rival(kernel, metric, pruned, ["w"], bound))
    labels = [spelling.label.format(id=order) for order in ids]
    weighing = weight and weight.values(dialect, dialect.quote(target.scored[weight.column]))[0]
    texts = [feature for feature in model.features if feature.is_text]
    published = target.layout, target.own_rows("clusters")
    limits = refresh_limits(model.definition)
    statements = {
        **scaling_statements(stored, model.definition, keep_scaling, spelling),
        "points": dialect.select({name: name for name in [*carry, *xs]}, reader.points()),
        "means": _update(target, steps),
        "compress": compress,
        "farthest": steps.farthest(measured, model.k, metric.squared),
        "scored": score(model, reader, target.scored, kernel, labels),
        "sizes": dialect.render("sizes", scored=spelling.temporary("scored"), weight=weighing),
        "typical": typical_sql(dialect, limits, model.features, copy, *published) or "",
        "unseen": dialect.render("unseen", relation=copy, features=texts) if texts else "",
    }
    checks = list(faults(stored, model.definition))
    return {name: tidy(sql) for name, sql in statements.items()} | {"checks": checks}


def move_statements(target: Target, tidy: Callable[[str], str]) -> dict[str, str]:
    """From the published rows and the next to the rows of the moves table."""
    dialect = target.dialect
    key = target.layout.key
    published = key_among_scores(target.layout)
    stamp = list(map(target.spelling.variable, ("version", "day")))
    keys = list(map(dialect.quote, published))
    before = target.own_rows("clusters")
    after = target.spelling.temporary("scored")
    changes = target.spelling.temporary("changes")
    statements = {
        "repeated_before": dialect.render("repeated", relation=before, names=keys),
        "repeated_after": dialect.render("repeated", relation=after, names=keys),
        "changes": dialect.render("moves", before=before, after=after, keys=keys),
        "counts": dialect.render("procedures/move_counts", changes=changes),
        "rows": moves_rows(dialect, changes, key, stamp),
        "none": no_moves(dialect, before, key, published),
    }
    return {name: tidy(sql) for name, sql in statements.items()}


def delta_statements(target: Target, tidy: Callable[[str], str]) -> dict[str, dict[str, Any]]:
    """For each table that can be changed in place: its delta's `rows`, and how to `apply` them."""
    engine = target.store.engine
    centroids = engine.table_columns(target.outputs["centroids"].table)
    tables = {"centroids": ("described", ["cluster_id"], centroid_kinds(centroids))}
    if target.layout.key:
        kinds = {there: target.source.columns[n].kind for n, there in target.published.items()}
        tables["clusters"] = "scored", key_among_scores(target.layout), {**kinds, **SCORE_KINDS}
    found = {}
    for role, (after, key, compared) in tables.items():
        table = target.outputs[role].table
        shape = comparison(key, compared)
        before = target.own_rows(role)
        sides = {"before": before, "after": target.spelling.temporary(after)}
        places = {"name": table.name, "table": target.sql(role), "rows": before}
        delta = target.spelling.temporary(f"{role}_delta")
        types = {column.name: column.type for column in engine.table_columns(table)}
        aliases = dict(zip(names.numbered("key", len(key)), key, strict=True)) | shape["values"]
        render = target.dialect.render
        found[role] = {
            "rows": tidy(render("delta/rows", join="FULL", earlier={}, **sides, **shape)),
            "types": {alias: types[name] for alias, name in aliases.items()} | {"kind": "text"},
            "own_types": types,
            "apply": {
                kind: render(
                    "delta/apply", step=kind, changes=[kind], delta=delta, **places, **shape
                )
                for kind in KINDS
            },
        }
    return found


def _update(target: Target, steps: Steps) -> str:
    """A row for each cluster that has points: `cluster`, its `weight` and its next centre."""
    dialect = steps.dialect
    xs = steps.xs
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
    return dialect.select(columns, f"(\n{update}\n)")


@dataclass(frozen=True)
class VariableAxis(Axis):
    """An axis whose figures a procedure holds. `variable` spells one, given its name."""

    variable: str = ""
    scaled: bool = True

    def sql(self, dialect: Dialect, value: str) -> str:
        if not self.scaled:
            return Axis().sql(dialect, value)
        return f"({value} - {self.variable.format('shift')}) * {self.variable.format('factor')}"

    def fill_sql(self, dialect: Dialect) -> str | None:
        return None if self.fill is None else self.variable.format("fill")


def on_variables(reader: Reader, spelling: str, scaled: bool = True) -> Reader:
    """The reader with its axes in variables, which are spelled such as `{name}{axis}`."""
    axes = [
        VariableAxis(fill=axis.fill, variable=spelling.format(name="{}", axis=i), scaled=scaled)
        for i, axis in enumerate(axes_of(reader.features), 1)
    ]
    return replace(reader, features=with_axes(reader.features, axes))


def scaling_statements(
    reader: Reader, definition: Definition, keep_scaling: bool, spelling: Any
) -> dict[str, str]:
    """The two scans of the column statistics, and the scaling, in a dialect's `spelling`."""
    origins = [spelling.axis.format(name="shift", axis=i + 1) for i in range(len(reader.xs))]
    unscaled = on_variables(reader, spelling.axis, scaled=False)
    relations = spelling.temporary("spreads"), spelling.temporary("stored")
    return {
        "statistics": statistics_sql(reader),
        "recount": statistics_sql(reader, origins),
        "scaling": scaling_sql(unscaled, 0, definition, *relations, keep_scaling),
    }


def json_places(features: Sequence[Feature]) -> list[tuple[int, int, str]]:
    """Where each axis stands in the column `features`: its two indexes, and the text before it."""
    places = []
    for index, feature in enumerate(features):
        opening = json.dumps({**feature.to_dict(), "axes": []}).removesuffix("]}")
        places.append((index, 0, ("]}, " if index else "[") + opening))
        places += [(index, axis, ", ") for axis in range(1, len(feature.axes))]
    return places
