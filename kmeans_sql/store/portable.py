"""One version of a model as a JSON document, which holds no row and suits any engine."""

import math
import re
from dataclasses import asdict, dataclass, replace
from typing import Any

from kmeans_sql import names, parsing
from kmeans_sql.backends.catalog import Schema
from kmeans_sql.data.features import Category, Feature, axes_of
from kmeans_sql.errors import InputError, without_passwords
from kmeans_sql.model import Model
from kmeans_sql.options import OPTIONS, Definition, Orders, check_size, flag
from kmeans_sql.store.versions import Version

#: The key that marks such a document, and the number of its format.
MARK = "kmeans_sql_model"
FORMAT = 1
_SOURCE = ("table", "query", "where")
_ADDRESS = re.compile(r"(?i)://|\b(host|hostaddr|server|data source)\s*=")


@dataclass(frozen=True)
class Portable:
    """A model that is in no database. Its `source` is that of its orders, if it has any."""

    model: Model
    source: dict[str, str | None]
    #: The key that it was published with, given or found.
    key: tuple[str, ...]
    #: Where a day begins, if that can matter to its rows.
    time_zone: str | None


def to_document(version: Version, home: Schema) -> dict[str, Any]:
    """The document of a version. Its `source` is None if the SQL names a server or a password."""
    model = version.model
    source = {name: getattr(model.orders or model.definition, name) for name in _SOURCE}
    *schema, table = names.split(source["table"] or "", ".") or [""]
    if tuple(schema) == home.label:
        source["table"] = names.dotted([table])
    sql = f"{source['query'] or ''}{source['where'] or ''}"
    private = without_passwords(sql) != sql or _ADDRESS.search(sql)
    dated = sql or model.orders or any(feature.domain == "time" for feature in model.features)
    return {
        MARK: FORMAT,
        "model": model.name,
        "version": version.number,
        "as_of": str(version.entry.as_of),
        "source": None if private else source,
        "orders": model.orders and _without(asdict(model.orders), _SOURCE),
        "key": version.layout.key,
        "time_zone": version.layout.context.settings.get("TimeZone") if dated else None,
        "definition": _without(model.definition.spelled_out(), (*_SOURCE, "model")),
        "features": [{**f.to_dict(), "domain": f.domain} for f in model.features],
        "clusters": [
            {
                "id": i,
                "label": segment.label,
                "named": i in model.named,
                "size": segment.rows,
                "center": model.center(i),
                "point": model.point(i),
                "tie_order": model.ids.index(i) + 1,
            }
            for i, segment in version.segments.items()
        ],
    }


def from_document(document: Any) -> Portable:
    """Read and check a document. An error says what is wrong with it."""
    if not isinstance(document, dict) or not isinstance(document.get(MARK), int):
        raise InputError("It is not a file of `kmeans-sql export-model`.")
    if document[MARK] > FORMAT:
        raise InputError("A later kmeans-sql wrote it. Upgrade kmeans-sql.")
    try:
        return _read(document)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as e:
        detail = f"it lacks {e}" if isinstance(e, KeyError) else f"expected {e}"
        raise InputError(f"It has been edited or damaged: {detail}. Export it again.") from None


def _read(document: dict[str, Any]) -> Portable:
    options = document["definition"]
    if unknown := [flag(name) for name, value in options.items() if value and name not in OPTIONS]:
        raise InputError(f"It uses {unknown[0]}, which this kmeans-sql lacks. Upgrade kmeans-sql.")
    # The source is settled by the command, which may be given another.
    known = {name: value for name, value in options.items() if name in OPTIONS}
    definition = Definition.parse(known | dict.fromkeys(_SOURCE) | {"table": "the source"})
    clusters = sorted(document["clusters"], key=lambda cluster: cluster["id"])
    in_order = sorted(clusters, key=lambda cluster: cluster["tie_order"])
    model = Model(
        parsing.text(document["model"]),
        definition,
        tuple(Feature.from_dict(stored, stored["domain"]) for stored in document["features"]),
        tuple(tuple(map(float, cluster["point"])) for cluster in in_order),
        tuple(cluster["id"] for cluster in in_order),
        parsing.names([cluster["label"] for cluster in clusters]),
        named=tuple(cluster["id"] for cluster in clusters if cluster["named"]),
        orders=Orders.parse(document["orders"]) if document["orders"] else None,
    )
    _check(model, [cluster["center"] for cluster in clusters])
    source = {name: (document["source"] or {}).get(name) for name in _SOURCE}
    zone = document["time_zone"] and parsing.text(document["time_zone"])
    return Portable(model, source, parsing.names(document["key"]), zone)


def _check(model: Model, centers: list[dict[str, Any]]) -> None:
    """Raise ValueError with what was expected, unless the parts of a model fit together."""
    axes = axes_of(model.features)
    check_size(model.k, len(axes))
    numbers = [x for axis in axes for x in asdict(replace(axis, fill=axis.fill or 0.0)).values()]
    numbers += [x for center in model.centers for x in center]
    if not all(map(math.isfinite, numbers)):
        raise ValueError("finite numbers")
    if any(axis.scale <= 0 for axis in axes):
        raise ValueError("scales above 0")
    if sorted(model.ids) != list(range(1, model.k + 1)) or model.definition.k != model.k:
        raise ValueError("a cluster for each number from 1 to k")
    if tuple(feature.column for feature in model.features) != model.definition.cols:
        raise ValueError("a feature for each of cols")
    for feature in model.features:
        if not all(isinstance(level, str) for level in feature.levels):
            raise ValueError(f"text for the levels of {feature.column}")
        if len(feature.axes) != (len(feature.levels) if isinstance(feature, Category) else 1):
            raise ValueError(f"other axes for {feature.column}")
    if any(len(center) != len(axes) for center in model.centers):
        raise ValueError(f"points of {len(axes)} coordinates")
    for i, shown in enumerate(centers, 1):
        for column, value in model.center(i).items():
            close = isinstance(value, float) and math.isclose(shown[column], value)
            if not close and shown[column] != str(value):
                raise ValueError(
                    f"the center of cluster {i} to be at its point, which is what counts"
                )


def _without(values: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in keys}
