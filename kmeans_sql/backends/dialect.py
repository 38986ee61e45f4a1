"""What differs between engines' SQL, as data. Code asks what a dialect can do, not its name."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from kmeans_sql.backends.kernel import Kernels
from kmeans_sql.errors import InputError

Value = str | int | float | bool | date | None


@dataclass(frozen=True, eq=False)
class Dialect:
    """How one database spells SQL. `backend` is its package, which has its own templates."""

    name: str
    backend: str
    #: Chooses how points are scored against centres.
    kernels: type[Kernels] = Kernels
    float_type: str = "DOUBLE PRECISION"
    text_type: str = "TEXT"
    name_type: str = "VARCHAR(400)"
    time_type: str = "TIMESTAMP"
    #: A pattern for the types that hold an instant, as opposed to a wall clock's reading.
    zoned_types: str = "(?i).* with time zone|datetimeoffset.*"
    quotes: tuple[str, str] = ('"', '"')
    float_literal: str = "{}"
    text_literal: str = "'{}'"
    text_escapes: Mapping[str, str] = field(default_factory=lambda: {"'": "''"})
    #: Types that become a float only by way of another type.
    float_by_way_of: Mapping[str, str] = field(default_factory=dict)
    #: Ends a subquery so that the planner computes its columns once instead of inlining them.
    fence: str = ""
    max_name_bytes: int = 255
    #: Of a function.
    max_arguments: int = 1024
    #: Whether an unquoted name is stored in lower case.
    lowercases_names: bool = False
    #: A scan of this many rows costs about as much as sending one more statement.
    cheap_rows: int = 4_000
    #: Whether a statement costs more than all the rows of a coreset, so that a search should try
    #: more fits in fewer statements.
    slow_statements: bool = False
    #: Whether it has the template packed_moves, which compares integer keys as bitmaps.
    packs_keys: bool = False
    #: Whether a table's rows can be changed in place.
    changes_rows: bool = True
    #: Whether a FULL JOIN runs on one core, so that two one-sided joins are quicker.
    slow_full_join: bool = False
    #: Whether it has templates for stored procedures.
    has_procedures: bool = False
    #: Whether AVG and VAR_POP are cheaper than sums of values and squares.
    cheap_variance: bool = False
    #: Whether PERCENTILE_CONT is an aggregate that copes with a large group.
    has_percentiles: bool = False

    def quote(self, *parts: str) -> str:
        """A name, or a qualified name, that is safe to put in a statement."""
        left, right = self.quotes
        return ".".join(left + part.replace(right, right * 2) + right for part in parts)

    def number(self, value: float) -> str:
        """A float with all its bits. Without an exponent, engines would read a decimal."""
        if not math.isfinite(value):
            raise InputError("The values are too large to compute with. Scale them down first.")
        digits = repr(float(value))
        return self.float_literal.format(digits if "e" in digits else digits + "e0")

    def numbers(self, values: Iterable[float]) -> str:
        """Float literals, separated by commas."""
        return ", ".join(map(self.number, values))

    def text(self, value: str) -> str:
        """A string literal."""
        return self.text_literal.format(value.translate(str.maketrans(dict(self.text_escapes))))

    def literal(self, value: Value) -> str:
        """Any value that bookkeeping stores. A flag is 0 or 1, which every engine has."""
        match value:
            case None:
                return "NULL"
            case str():
                return self.text(value)
            case float():
                return self.number(value)
            case datetime():
                moment = value.replace(tzinfo=None).isoformat(" ", "microseconds")
                return f"CAST('{moment}' AS {self.time_type})"
            case date():
                return f"CAST('{value}' AS DATE)"
        return str(int(value))

    def as_float(self, sql: str, sql_type: str = "") -> str:
        """Cast a column of the given type."""
        if step := self.float_by_way_of.get(sql_type):
            sql = f"CAST({sql} AS {step})"
        return f"CAST({sql} AS {self.float_type})"

    def is_zoned(self, sql_type: str) -> bool:
        """Whether a type holds an instant."""
        return re.fullmatch(self.zoned_types, sql_type) is not None

    def printed_query(self, select: str) -> str:
        """A query as a client reads it rightly from a file."""
        return select

    def printed_batch(self, batch: str) -> str:
        """The same for statements, which need not stay a query."""
        return batch

    def floats_by_dimension(
        self, columns: Sequence[str], rows: Iterable[Sequence[float | None]]
    ) -> str:
        """A relation of literal rows, which a first column `dimension` counts from 1."""
        types = {"dimension": "INTEGER", **dict.fromkeys(columns, self.float_type)}
        return self.relation(types, [(number, *row) for number, row in enumerate(rows, 1)])

    def relation(self, types: Mapping[str, str], rows: Sequence[Sequence[Value]]) -> str:
        """Literal rows, to follow FROM with an alias. `types` maps each column to its type."""
        return f"(\n{self.render('typed_rows', types=types, rows=rows)}\n)"

    def select(
        self,
        columns: Mapping[str, str],
        relation: str,
        where: Sequence[str] = (),
        fenced: bool = False,
    ) -> str:
        """A query for named expressions over a relation, whose alias is `source`."""
        return self.render("select", columns=columns, relation=relation, where=where, fenced=fenced)

    def render(self, template: str, /, **context: Any) -> str:
        """Fill the template of this name: the backend's own, else the shared one."""
        from kmeans_sql.backends.templates import environment

        return environment(self).get_template(template).render(context).strip()

    def macro(self, name: str, /, *arguments: Any) -> str:
        """Call one of the expression macros of `syntax.sql`."""
        from kmeans_sql.backends.templates import syntax

        return str(getattr(syntax(self), name)(*arguments))
