"""What `predict` and `outliers` share: a stored model, and other rows to measure by it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.features import Timestamp
from kmeans_sql.data.points import Reader
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.options import FileOptions, Orders
from kmeans_sql.parsing import File, Frame
from kmeans_sql.publish.scoring import Scoring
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
        is_own = engine is self.store.engine and replace(table.orders, timezone=own.timezone) == own
        if latest and not is_own:
            # The latest of a few customers' orders is not the shop's, and all would seem recent.
            day = max(latest, self._latest_of(replace(own, timezone=zone)) or latest)
        query = table.customers(engine.dialect.literal(day) if day else None)
        return Source.find(engine, None, query)

    def _latest_of(self, own: Orders) -> date | None:
        engine = self.store.engine
        try:
            shop = OrderTable.find(engine, own)
        except InputError as error:
            raise InputError(
                f"Recency counts from the latest of the orders of {self.model.name}, which cannot "
                f"be read. Give the day with --as-of. {error}"
            ) from error
        with engine.transaction():
            return shop.latest()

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
