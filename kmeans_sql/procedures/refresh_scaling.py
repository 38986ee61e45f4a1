"""The statements with which a compiled refresh scales today's rows, and stores that scaling."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kmeans_sql.data.features import Axis, Feature, axes_of, with_axes
from kmeans_sql.data.points import Reader
from kmeans_sql.data.scaling import scaling_sql
from kmeans_sql.data.statistics import census_sql
from kmeans_sql.sql.dialect import Dialect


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
    reader: Reader, method: str, keep_scaling: bool, spelling: Any
) -> dict[str, str]:
    """The two scans of the census, and the scaling. `spelling` is the dialect's `refresh_parts`."""
    origins = [spelling.axis.format(name="shift", axis=i + 1) for i in range(len(reader.xs))]
    unscaled = on_variables(reader, spelling.axis, scaled=False)
    relations = spelling.temporary("spreads"), spelling.temporary("stored")
    return {
        "census": census_sql(reader),
        "recount": census_sql(reader, origins),
        "scaling": scaling_sql(unscaled, 0, method, *relations, keep_scaling),
    }


def json_places(features: Sequence[Feature]) -> list[tuple[int, int, str]]:
    """Where each axis stands in the column `features`: its two indexes, and the text before it."""
    places = []
    for index, feature in enumerate(features):
        opening = json.dumps({**feature.to_dict(), "axes": []}).removesuffix("]}")
        places.append((index, 0, ("]}, " if index else "[") + opening))
        places += [(index, axis, ", ") for axis in range(1, len(feature.axes))]
    return places
