"""From a table of orders or order lines to a query with a row for each customer."""

import datetime
from dataclasses import dataclass
from typing import Any, Self

from kmeans_sql import names, parsing
from kmeans_sql.backends.catalog import Column
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.source import Source
from kmeans_sql.errors import DatabaseError, InputError
from kmeans_sql.options import read_value
from kmeans_sql.rfm import COLUMNS

_TODAY = "CAST(CURRENT_TIMESTAMP AS DATE)"


@dataclass(frozen=True)
class Roles:
    """Which column is what, as the user gave it. `as_of` is SQL."""

    customer: str
    date: str
    amount: str
    order: str | None
    as_of: str | None

    @classmethod
    def parse(cls, customer: Any, date: Any, amount: Any, order: Any, as_of: Any) -> Self:
        """Read and check the options that name the columns."""
        return cls(
            read_value("customer", parsing.text, customer),
            read_value("date", parsing.text, date),
            read_value("amount", parsing.text, amount),
            None if order is None else read_value("order", parsing.text, order),
            None if as_of is None else read_value("as_of", _day, as_of),
        )


@dataclass(frozen=True)
class Orders:
    """A table of orders, with the roles of its columns."""

    engine: Engine
    source: Source
    roles: Roles
    where: str | None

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
        column = self.source.column(self.roles.customer).name
        return names.beside([column], COLUMNS)[column]

    def customers(self) -> str:
        """The query that a model stores, and runs again at each refresh."""
        return self._render("customers")

    def inspect(self) -> list[str]:
        """Refuse orders that cannot be used, and describe the rows that do not count in full."""
        self._check_dates()
        ((purchased, anonymous, undated, postdated),) = self.engine.read(self._render("doubts"))
        if not purchased:
            raise InputError(
                f"There is no purchase in {self.source}: no row with a customer, a date up to "
                "--as-of (or today) and an amount that is not negative. Check those and --where."
            )
        notes = {
            f"with no {self.roles.customer} are left out": anonymous,
            f"with no {self.roles.date} count toward frequency and monetary, not recency": undated,
            "dated after today are left out, unless --as-of is as late": (
                0 if self.roles.as_of else postdated
            ),
        }
        return [f"Rows {note} ({count:,})." for note, count in notes.items() if count]

    def _render(self, template: str) -> str:
        dialect = self.engine.dialect
        roles = self.roles
        amount, sql_type = self._amount()
        number = dialect.as_float(amount, sql_type)
        lines = dialect.render(
            "rfm/lines",
            customer=self._quoted(roles.customer),
            order=roles.order and self._quoted(roles.order),
            date=self._date(),
            amount=number,
            exact_amount=number if sql_type in dialect.float_by_way_of else amount,
            origin=self.origin,
            where=self.where,
        )
        given = {"key": self.key, "order": roles.order, "as_of": roles.as_of}
        return dialect.render(f"rfm/{template}", lines=lines, today=_TODAY, **given)

    def _quoted(self, name: str) -> str:
        return self.engine.dialect.quote(self.source.column(name).name)

    def _date(self) -> str:
        column = self.source.column(self.roles.date)
        quoted = self._quoted(self.roles.date)
        if column.kind == "text":
            return f"NULLIF(SUBSTRING(LTRIM({quoted}), 1, 10), '')"
        if column.kind != "time":
            raise InputError(
                f"--date needs a date or a timestamp, but {column.name} is {column.type}. "
                "Convert it in a --query."
            )
        return quoted

    def _check_dates(self) -> None:
        """Refuse dates that engines would have to guess at, such as 03/04/2024."""
        if self.source.column(self.roles.date).kind != "text":
            return
        date = self._date()
        where = f" AND (\n{self.where}\n)" if self.where else ""
        odd = self.engine.value(
            f"SELECT MIN({date}) FROM {self.origin} WHERE {date} NOT LIKE '____-__-__'{where}"
        )
        if odd is not None:
            raise InputError(
                f"{self.roles.date} holds the text {odd!r}, and --date reads text only as "
                "YYYY-MM-DD. Write the dates that way, or convert them in a --query."
            )

    def _amount(self) -> tuple[str, str]:
        """The SQL of --amount, which is a column's name or else an expression, and its type."""
        given = self.roles.amount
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
        select = f"{expression} AS paid, {self._quoted(self.roles.customer)} AS customer_id"
        try:
            return self.engine.columns(f"SELECT {select} FROM {self.origin}")[0]
        except DatabaseError as error:
            self.engine.deadline.check()
            if self.roles.amount.isidentifier():
                return self.source.column(self.roles.amount)
            raise InputError(
                f'--amount takes the value of one row, such as "price * quantity": {error}'
            ) from error


def _day(value: Any) -> str:
    if value == "today":
        return _TODAY
    try:
        day = datetime.datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise ValueError("a date such as 2024-12-31, or today") from None
    return f"CAST('{day}' AS DATE)"
