"""`predict`: classify rows with a stored model, which is never refitted."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.data.features import Category, Feature, Time, Timestamp, as_number
from kmeans_sql.data.points import Reader
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import postponed
from kmeans_sql.model import Model
from kmeans_sql.options import FileOptions, Orders
from kmeans_sql.parsing import File, Frame
from kmeans_sql.publish.outcome import read_sizes
from kmeans_sql.publish.plan import AnswerTable
from kmeans_sql.publish.scoring import Scoring, count_unseen, describe_unseen
from kmeans_sql.publish.tables import Output, describe_withheld
from kmeans_sql.results import Prediction, Scored, Share
from kmeans_sql.rfm.orders import OrderTable
from kmeans_sql.store.layout import features_on
from kmeans_sql.store.models import Store
from kmeans_sql.store.versions import Version


@dataclass(frozen=True)
class Rows:
    """The rows to classify, and the columns to copy besides the features. Default: all."""

    table: str | None = None
    query: str | None = None
    where: str | None = None
    key: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    #: For orders, the day from which recency counts.
    as_of: date | None = None

    def find(self, engine: Engine, model: Model) -> Source:
        """Look the rows up. With no table or query, they are those that the model is fitted on."""
        if self.table and self.query:
            raise InputError("Name the rows to classify with either --table or --query.")
        if self.table or self.query:
            return Source.find(engine, self.table, self.query, self.where)
        own = model.definition
        return Source.find(engine, own.table, own.query, self.where or own.where)

    def copied(self, source: Source, key: Sequence[str], cols: Sequence[str]) -> tuple[str, ...]:
        """The source's columns that the output gets."""
        if "*" in self.keep or not (self.key or self.keep):
            return tuple(source.columns)
        present = [name for name in key if names.find(name, source.columns)]
        return source.spell([*(self.key or present), *cols, *self.keep])


@dataclass(frozen=True)
class Request:
    """A stored model, and the rows to classify with it."""

    store: Store
    version: Version
    rows: Rows
    soft: bool = False

    @property
    def model(self) -> Model:
        """The version's model."""
        return self.version.model

    def source(self, engine: Engine) -> Source:
        """Look the rows up. Orders, for a model of `rfm`, are summed up by customer."""
        source = self.rows.find(engine, self.model)
        orders = self.model.orders
        given = self.rows.table or self.rows.query
        summed = all(names.find(name, source.columns) for name in self.model.definition.cols)
        if orders and not summed and given and names.find(orders.customer, source.columns):
            return self._customers(engine, orders)
        if self.rows.as_of:
            raise InputError("--as-of is for a model of rfm, with orders in --table. Leave it out.")
        return source

    def _customers(self, engine: Engine, own: Orders) -> Source:
        rows = self.rows
        zone = own.timezone or self.version.layout.context.settings.get("TimeZone")
        orders = replace(own, table=rows.table, query=rows.query, where=rows.where or own.where)
        table = OrderTable.find(engine, replace(orders, timezone=zone))
        day = rows.as_of or (self.version.entry.as_of if self.version.entry.as_of_given else None)
        with engine.transaction():
            table.check_dates()
            latest = table.latest() if day is None and own.as_of is None else None
        if latest and (engine is not self.store.engine or orders != own):
            # The latest of a few customers' orders is not the shop's, and all would seem recent.
            with suppress(InputError):
                shop = OrderTable.find(self.store.engine, replace(own, timezone=zone))
                with shop.engine.transaction():
                    day = max(latest, shop.latest() or latest)
        return Source.find(
            engine, None, table.customers(engine.dialect.literal(day) if day else None)
        )

    @contextmanager
    def transaction(self, engine: Engine, source: Source) -> Iterator[None]:
        """A transaction in which days begin where they did for the fit."""
        with engine.transaction(source.whole):
            if engine is self.store.engine:
                engine.use_settings(self.version.layout.context.settings)
            yield

    @contextmanager
    def opened(
        self,
        file: File | Frame | None,
        reading: FileOptions,
        output: str | None = None,
        export: File | None = None,
    ) -> Iterator[tuple[Engine, Self, tuple[str, ...]]]:
        """The engine that holds the rows, the request there, and any notes on a file of them."""
        if file is None:
            yield self.store.engine, self, ()
            return
        from kmeans_sql.files.frames import open_rows

        if output:
            raise InputError(
                "The rows of --file go to --export. For a table, `load` the file first."
            )
        orders = self.model.orders
        numeric = [feature.column for feature in self.model.features if not feature.is_text]
        numeric += [orders.amount] if orders else []
        dates = [f.column for f in self.model.features if isinstance(f, Timestamp)]
        dates += [orders.date] if orders else []
        with open_rows(file, reading, self.store.engine, numeric, export, dates) as opened:
            rows = replace(self.rows, table=opened.table)
            yield opened.engine, replace(self, rows=rows), opened.contents.notes

    def scoring(self, engine: Engine, source: Source) -> Scoring:
        """Plan the scoring of a source. `engine` holds it, and need not be the store's."""
        model = self.model
        features = features_on(source, self.model)
        # Where rows have the weight, one that lacks it gets no cluster, as in the clusters table.
        weight = source.weight(model.definition)
        reader = Reader(engine.dialect, source.relation, features, weight, model.metric.unit_length)
        key = self.version.layout.key
        cols = [f.column for f in features]
        return Scoring(model, reader, self.rows.copied(source, key, cols), self.soft)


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
