"""`predict`: classify rows with a stored model, which is never refitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.request import Request
from kmeans_sql.data.features import Category, Feature, Time, as_number
from kmeans_sql.data.points import Reader
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import postponed
from kmeans_sql.model import Model
from kmeans_sql.parsing import File
from kmeans_sql.publish.outcome import read_sizes
from kmeans_sql.publish.plan import AnswerTable
from kmeans_sql.publish.scoring import Scoring, count_unseen, describe_unseen
from kmeans_sql.publish.tables import Output, describe_withheld
from kmeans_sql.results import Prediction, Scored, Share
from kmeans_sql.store.models import Store


def predict_sql(request: Request) -> str:
    """A SELECT that classifies the rows, with the centres in it."""
    engine = request.store.engine
    source = request.source(engine).portable(engine.dialect)
    return engine.dialect.printed_query(engine.standalone(request.scoring(engine, source).rows()))


def predict_rows(
    engine: Engine, request: Request, output: str | None, export: File | None, controls: Controls
) -> Scored:
    """Classify a table or a query. `engine` holds the rows, and need not be the store's."""
    store = request.store
    model = request.model
    saved = None
    source = request.source(engine)
    scoring = request.scoring(engine, source)
    wanted = AnswerTable.named(store, model, output, controls.schema) if output else None
    with postponed() as place:
        if export is not None:
            from kmeans_sql.commands.export import Export

            saved = Export(export, store.engine, place)
            saved.check_source(engine, source.relation)
        with request.transaction(engine, source):
            target = wanted.plan("scored", source, controls.replace) if wanted else None
            engine.progress(f"Classifying {source}")
            relation = f"({scoring.rows()})"
            warnings = []
            if target:
                warnings = _write(target, source, scoring)
                relation = engine.written(target.table)
            scored = _count(engine, model, source, relation, scoring)
            if saved:
                warnings += saved.rows(engine, f"SELECT * FROM {relation} AS scored")
            written = str(target) if target else None
    return replace(scored, output=written, warnings=(*scored.warnings, *warnings))


def _write(target: Output, source: Source, scoring: Scoring) -> list[str]:
    """Write the output table, and return any warning."""
    engine = target.store.engine
    withheld = target.write(scoring.rows(), source)
    # Only a table that was there can have triggers, and only a steady source one count.
    if target.exists and source.whole and engine.steady(source.whole):
        engine.confirm_rows(target.table, engine.count(source.relation))
    engine.identify_rows(target.table, ())
    return describe_withheld(withheld)


def _count(engine: Engine, model: Model, source: Source, relation: str, scoring: Scoring) -> Scored:
    sizes = {cluster_id: size.rows for cluster_id, size in read_sizes(engine, relation).items()}
    skipped = sizes.pop(None, 0)
    if skipped and model.definition.missing == "error":
        raise InputError(
            f"{skipped:,} rows of {source} have no usable value in a column of {model.name}, "
            "which was fitted with --missing error. Mend them, or filter them with --where."
        )
    unseen = count_unseen(engine, relation, scoring.features())
    shares = tuple(Share(i, label, sizes.get(i, 0)) for i, label in enumerate(model.labels, 1))
    warnings = (describe_unseen(unseen),) if unseen else ()
    return Scored(model.name, sum(sizes.values()), skipped, unseen, shares, None, warnings)


def predict_values(
    store: Store, model: Model, values: str | Mapping[str, Any], soft: bool
) -> Prediction:
    """Classify one row that the user typed."""
    dialect = store.engine.dialect
    given = _by_column(model, values)
    row = {f.column: _cell(f, given.get(f.column)) for f in model.features}
    types = {
        f.column: dialect.text_type if f.is_text else dialect.float_type for f in model.features
    }
    relation = dialect.relation(types, [list(row.values())])
    features = [
        Feature(f.column, types[f.column], axes=f.axes)
        if isinstance(f, Time)
        else replace(f, type=types[f.column], domain="text")
        for f in model.features
    ]
    reader = Reader(dialect, relation, features, unit_length=model.metric.unit_length)
    (scored,) = store.engine.read(Scoring(model, reader, list(row), soft).rows())
    cluster_id, label, distance, *shares = scored[len(row) :]
    if cluster_id is None:
        raise InputError("The values are too large to compute with.")
    unseen = {f.column: 1 for f in features if f.is_text and row[f.column] not in (None, *f.levels)}
    memberships = dict(enumerate(shares, 1)) if soft else None
    warnings = (describe_unseen(unseen),) if unseen else ()
    return Prediction(cluster_id, label, distance, memberships, unseen, warnings)


def _by_column(model: Model, values: str | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(values, str) and all("=" in item for item in names.split(values)):
        pairs = [item.partition("=")[::2] for item in names.split(values)]
    elif isinstance(values, Mapping):
        pairs = list(values.items())
    else:
        example = ",".join(f"{column}=1" for column in model.definition.cols[:2])
        raise InputError(f"--values takes pairs such as {example}, not {values!r}.")
    given = {}
    for name, value in pairs:
        column = names.match(str(name).strip(), model.definition.cols, "column", model.name)
        if column in given:
            raise InputError(f"--values gives {column} twice.")
        given[column] = value
    return given


def _cell(feature: Feature, value: Any) -> str | float | None:
    """The value as a table would hold it."""
    if value is None or (value == "" and "" not in feature.levels):
        if feature.axes[0].fill is None:
            raise InputError(f"--values needs a value for {feature.column}.")
        return None
    if feature.is_text:
        level = _level(feature, value) if feature.domain == "number" else str(value)
        if not isinstance(feature, Category):
            feature.encode(level)
        return level
    (encoded,) = feature.encode(value)
    return encoded if isinstance(feature, Time) else as_number(value)


def _level(feature: Feature, value: Any) -> str:
    """Match a typed value to a level, which an engine may spell as 2.0 for 2 or 1 for true."""
    if str(value) in feature.levels:
        return str(value)
    return next((v for v in feature.levels if as_number(v) == as_number(value)), str(value))
