"""From a table of orders or order lines to a query with a row for each customer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from kmeans_sql import names
from kmeans_sql.backends.catalog import Column
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.source import Source
from kmeans_sql.errors import DatabaseError, InputError
from kmeans_sql.options import Orders
from kmeans_sql.rfm import COLUMNS

_CONVERTING = "in a --query on a table. For a file, `load` makes one"


@dataclass(frozen=True)
class OrderTable:
    """The rows that some `orders` name, as the catalog has them."""

    engine: Engine
    source: Source
    #: With every name as the catalog spells it.
    orders: Orders

    @classmethod
    def find(cls, engine: Engine, orders: Orders) -> Self:
        """Look the orders and their columns up, without reading a row."""
        source = Source.find(engine, orders.table, orders.query)
        if orders.where:
            # Only to refuse a faulty filter, before it is buried in the query.
            Source.find(engine, orders.table, orders.query, orders.where)
        spelled = replace(
            orders,
            table=str(source.table) if source.table else None,
            query=orders.query and orders.query.strip().rstrip(";"),
            customer=source.column(orders.customer).name,
            date=source.column(orders.date).name,
            amount=names.find(orders.amount, source.columns) or orders.amount,
            order=orders.order and source.column(orders.order).name,
        )
        table = cls(engine, source, spelled)
        if orders.timezone:
            table._check_zone()
        return table

    @property
    def origin(self) -> str:
        """What follows FROM. It is stored, so it leaves out the name of a database file."""
        table = self.source.table
        quote = self.engine.dialect.quote
        if table is None:
            return f"{self.source.relation} AS source"
        return f"{quote(*table.schema.label, table.name)} AS {quote(table.name)}"

    @property
    def key(self) -> str:
        """The customer's column in the result."""
        column = self.orders.customer
        return names.beside([column], COLUMNS)[column]

    def customers(self, day: str | None = None) -> str:
        """The query that a model stores. With the SQL of a `day`, that is the reference day."""
        return self._render("customers", day)

    def attributes(self, columns: Mapping[str, bool], day: str | None) -> str:
        """A query for more columns by customer. Each is mapped to whether it is summed."""
        dialect = self.engine.dialect
        carried = []
        for column in map(self.source.column, columns):
            value = dialect.quote(column.name)
            if column.kind == "number":
                value = dialect.as_float(value, column.type)
            elif columns[column.name]:
                raise InputError(f"--sum needs a number, but {column.name} is {column.type}.")
            elif not (column.is_moment or column.is_interval):
                value = dialect.macro("as_text", value, column.type)
            carried.append(value)
        return self._render("attributes", day, carried, columns=columns)

    def inspect(self) -> list[str]:
        """Refuse orders that cannot be used, and describe the rows that do not count in full."""
        self.check_dates()
        ((latest, anonymous, undated, postdated, unpriced),) = self.engine.read(
            self._render("doubts")
        )
        if not latest:
            raise InputError(
                f"There is no purchase in {self.source}: no row with a customer, a date up to "
                "--as-of (or today) and an amount that is not negative. Check those and --where."
            )
        fate = "count toward frequency and monetary, not recency"
        if self.orders.window:
            fate = "are in no --window"
        notes = {
            f"with no {self.orders.customer} are left out": anonymous,
            f"with no {self.orders.date} {fate}": undated,
            f"with no usable amount in {self.orders.amount} count as orders of 0": unpriced,
            "dated after today are left out, unless --as-of is as late": (
                0 if self.orders.as_of else postdated
            ),
        }
        found = [f"Rows {note} ({count:,})." for note, count in notes.items() if count]
        if self.orders.timezone and not self._is_zoned:
            found.append(
                f"{self.orders.date} has no time zone, so --timezone does not shift its days."
            )
        return found

    def latest(self) -> date | None:
        """The day of the latest purchase."""
        day: date | None = self.engine.value(self._render("doubts"))
        return day

    @property
    def _is_zoned(self) -> bool:
        return self.engine.dialect.is_zoned(self.source.column(self.orders.date).type)

    @property
    def _today(self) -> str:
        zone = self.orders.timezone
        now = self.engine.dialect.macro("in_zone", zone) if zone else "CURRENT_TIMESTAMP"
        return f"CAST({now} AS DATE)"

    def _check_zone(self) -> None:
        try:
            self.engine.query(f"SELECT {self._today} AS today")
        except (DatabaseError, InputError) as error:
            self.engine.deadline.check()
            raise InputError(
                f"This database knows no time zone {self.orders.timezone}. Give --timezone a name "
                "such as Europe/Lisbon, or on SQL Server GMT Standard Time."
            ) from error

    def _render(
        self, template: str, day: str | None = None, carried: Sequence[str] = (), **more: object
    ) -> str:
        dialect = self.engine.dialect
        orders = self.orders
        amount, sql_type = self._amount()
        number = dialect.as_float(amount, sql_type)
        lines = dialect.render(
            "rfm/lines",
            customer=self._quoted(orders.customer),
            order=orders.order and self._quoted(orders.order),
            date=self._date(),
            amount=number,
            exact_amount=number if sql_type in dialect.float_by_way_of else amount,
            origin=self.origin,
            where=self.orders.where,
            carried=carried,
            doubted=template == "doubts",
        )
        own_day = self._today if orders.as_of == "today" else f"CAST('{orders.as_of}' AS DATE)"
        as_of = day or (orders.as_of and own_day)
        # A window ends with the reference day.
        age = dialect.macro("days_between", "ordered_on", as_of or "latest")
        recent = f"{age} < {orders.window}" if orders.window else ""
        given = {"key": self.key, "order": orders.order, "as_of": as_of, "recent": recent}
        return dialect.render(f"rfm/{template}", lines=lines, today=self._today, **given, **more)

    def _quoted(self, name: str) -> str:
        return self.engine.dialect.quote(self.source.column(name).name)

    def _date(self) -> str:
        column = self.source.column(self.orders.date)
        quoted = self._quoted(self.orders.date)
        if column.kind == "text":
            return f"NULLIF(SUBSTRING(LTRIM({quoted}), 1, 10), '')"
        if column.kind != "time":
            raise InputError(
                f"--date needs a date or a timestamp, but {column.name} is {column.type}. "
                f"Convert it {_CONVERTING}."
            )
        if self.orders.timezone and self._is_zoned:
            return self.engine.dialect.macro("in_zone", self.orders.timezone, quoted)
        return quoted

    def check_dates(self) -> None:
        """Refuse dates that engines would have to guess at, such as 03/04/2024."""
        if self.source.column(self.orders.date).kind != "text":
            return
        day = self._date()
        where = f" AND (\n{self.orders.where}\n)" if self.orders.where else ""
        odd = self.engine.value(
            f"SELECT MIN({day}) FROM {self.origin} WHERE {day} NOT LIKE '____-__-__'{where}"
        )
        if odd is not None:
            raise InputError(
                f"{self.orders.date} holds the text {odd!r}, and --date reads text only as "
                f"YYYY-MM-DD. Write the dates that way, or convert them {_CONVERTING}."
            )

    def _amount(self) -> tuple[str, str]:
        """The SQL of --amount, which is a column's name or else an expression, and its type."""
        given = self.orders.amount
        if names.find(given, self.source.columns):
            sql = self._quoted(given)
            column = self.source.column(given)
        else:
            sql = f"({given}\n)" if "--" in given else f"({given})"
            column = self._describe(sql)
        if column.kind != "number":
            raise InputError(f"--amount needs a number, but {given} is {column.type}.")
        return sql, column.type

    def _describe(self, expression: str) -> Column:
        # With a plain column beside it, an aggregate is an error here rather than later.
        select = f"{expression} AS paid, {self._quoted(self.orders.customer)} AS customer_id"
        try:
            return self.engine.columns(f"SELECT {select} FROM {self.origin}")[0]
        except DatabaseError as error:
            self.engine.deadline.check()
            if self.orders.amount.isidentifier():
                return self.source.column(self.orders.amount)
            raise InputError(
                f'--amount takes the value of one row, such as "price * quantity": {error}'
            ) from error


def customers_on(engine: Engine, orders: Orders, day: date) -> Source:
    """The customers of an RFM model, on a night that has a reference day of its own."""
    query = OrderTable.find(engine, orders).customers(engine.dialect.literal(day))
    return Source.find(engine, None, query)
