"""Turn a grid of text into a typed DuckDB table, checking every cell.

The first rows suggest each column's type, and one scan loads the file and checks the suggestion.
Only if a cell contradicts it, or the first rows leave a doubt, is the file searched for
counterexamples until every column has a spelling that fits all of its cells.
"""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import duckdb

from kmeans_sql.backends.duckdb.local import column_types, count_rows, identifier, literal
from kmeans_sql.errors import InputError
from kmeans_sql.files.columns import Column, decimal_mark
from kmeans_sql.files.grid import Grid, Row
from kmeans_sql.files.spellings import EMPTY, TEXT, Spelling, is_number, number

_MISFIT = "a cell does not fit the type of its column"
_LABEL = re.compile(r"(?i)((grand |sub)?totals?( geral| general)?|totais|sum|soma|summe|gesamt):?")
_NUMBERS = ("BIGINT", "DOUBLE")


class Total(NamedTuple):
    """A last row whose `column` has a label such as Total."""

    column: str
    label: str
    adds_up: bool


@dataclass(frozen=True)
class Target:
    """The table to create, as SQL names it, and the columns that must be numbers."""

    connection: duckdb.DuckDBPyConnection
    table: str
    numeric: Collection[str] = ()


class TypedTable:
    """Creates the target from `cells`, a scan of the grid's body."""

    def __init__(
        self, target: Target, grid: Grid, cells: str, decimal: str | None, *, comma_separated: bool
    ) -> None:
        self.target = target
        self.grid = grid
        self.cells = f"{cells} AS cells"
        self.decimal = decimal
        self.comma_separated = comma_separated
        self.columns = self._columns(grid.sample)

    def create(self) -> list[str]:
        """Create the table, and return what the user should know about it."""
        chosen = self._create_typed()
        notes = list(self.grid.notes)
        total = find_total(self.target.connection, self.target.table)
        label = self.grid.label
        if total and total.adds_up:
            chosen = self._create_without(total)
            notes.append(
                f"{label}: left out the last row, {total.label!r}, which is the sum of the others."
            )
        elif total:
            notes.append(
                f"{label}: kept the last row, {total.label!r}, as it is not the sum of the others."
            )
        return notes + [
            f"{label}: {column.name} stays text, as {reason}."
            for column in self.columns
            if chosen[column] is TEXT and (reason := column.why_text())
        ]

    def _columns(self, sample: Sequence[Row]) -> list[Column]:
        numeric = {name.lower() for name in self.target.numeric}
        return [
            Column(
                position,
                name,
                (row.cell(position) for row in sample),
                decimal=self.decimal,
                numeric=name.lower() in numeric,
            )
            for position, name in enumerate(self.grid.names())
        ]

    def _create_typed(self) -> dict[Column, Spelling]:
        if chosen := self._create_from_sample():
            return chosen
        self._examine_all_cells()
        chosen = self._choose()
        self._create(chosen)
        return chosen

    def _create_without(self, total: Total) -> dict[Column, Spelling]:
        """Create the table anew without its total, whose label may have made a column text."""
        (column,) = (column for column in self.columns if column.name == total.column)
        others = f"trim({_cell(column)}) IS DISTINCT FROM {literal(total.label)}"
        self.cells = f"(FROM {self.cells} WHERE {others}) AS cells"
        sample = [row for row in self.grid.sample if row.cell(column.position) != total.label]
        self.columns = self._columns(sample)
        self.target.connection.execute(f"DROP TABLE {self.target.table}")
        return self._create_typed()

    def _create_from_sample(self) -> dict[Column, Spelling] | None:
        # Later rows may settle what the first ones leave in doubt.
        with suppress(InputError):
            chosen = self._choose()
            if all(chosen[column] in column.contenders() for column in self.columns):
                try:
                    self._create_quickly(chosen)
                except duckdb.InvalidInputException as error:
                    if _MISFIT not in str(error):
                        raise
                else:
                    return chosen
        return None

    def _create_quickly(self, chosen: dict[Column, Spelling]) -> None:
        # A column that is wanted as numbers holds no code that a bare cast could damage.
        plain = number(".", "", padded=True)
        try:
            self._create(chosen, bare=[column for column in chosen if chosen[column] == plain])
        except duckdb.ConversionException:
            self._create(chosen)

    def _examine_all_cells(self) -> None:
        examined: set[tuple[Column, Spelling]] = set()
        while claims := [
            (column, spelling)
            for column in self.columns
            for spelling in column.contenders()
            if spelling is not TEXT and (column, spelling) not in examined
        ]:
            misfits = ", ".join(
                f"CASE WHEN {spelling.misfit(_cell(column))} THEN {_cell(column)} END"
                for column, spelling in claims
            )
            (found,) = self.target.connection.execute(
                f"SELECT min(COLUMNS(*)) FROM (SELECT {misfits} FROM {self.cells})"
            ).fetchall()
            for (column, spelling), cell in zip(claims, found, strict=True):
                if cell is not None:
                    column.refute(spelling, cell)
            examined.update(claims)

    def _choose(self) -> dict[Column, Spelling]:
        mark = self.decimal or decimal_mark(
            self.columns, self.grid.locate, comma_separated=self.comma_separated
        )
        chosen = {}
        for column in self.columns:
            contenders = column.contenders()
            if len(contenders) > 1:
                contenders = [each for each in contenders if each.variant == mark] or [TEXT]
            chosen[column] = contenders[0]
            if column.numeric and chosen[column] is TEXT:
                raise self._not_numeric(column)
        return chosen

    def _not_numeric(self, column: Column) -> InputError:
        value = column.first_misfit()
        fix = "Correct or empty that cell, or use --categorical if the column holds categories."
        if is_number(value):
            fix = "Write the column's numbers in one way, and check --decimal."
        return InputError(
            f"{self.grid.locate(column, value)}: cannot read {value[:60]!r} in {column.name} "
            f"as a number. {fix}"
        )

    def _create(self, chosen: dict[Column, Spelling], bare: Collection[Column] = ()) -> None:
        fail = f"error({literal(_MISFIT)})"
        values = []
        blanks = []
        for column, spelling in chosen.items():
            if spelling is EMPTY and not self.grid.header.cell(column.position):
                # Spreadsheets pad rows with empty columns. Check them, but do not keep them.
                misfit = spelling.misfit(_cell(column))
                blanks.append(f"CASE WHEN {misfit} THEN {fail} ELSE true END")
            elif column in bare:
                values.append(f"{_cell(column)}::DOUBLE AS {identifier(column.name)}")
            else:
                values.append(f"{spelling.value(_cell(column), fail)} AS {identifier(column.name)}")
        # A first cell that starts with a visible ASCII character spares most rows the trimming.
        every_cell = ", ".join(map(_cell, self.columns))
        filled = (
            "CASE WHEN cells.c0 >= '!' AND cells.c0 < '~' THEN true "
            f"ELSE trim(concat({every_cell})) <> '' END"
        )
        self.target.connection.execute(
            f"CREATE TABLE {self.target.table} AS SELECT {', '.join(values)} "
            f"FROM {self.cells} WHERE {' AND '.join([filled, *blanks])}"
        )


def _cell(column: Column) -> str:
    return f"cells.c{column.position}"


def find_total(connection: duckdb.DuckDBPyConnection, table: str) -> Total | None:
    """The table's last row, if it is labelled as a total."""
    described = column_types(connection, f"FROM {table}").items()
    texts = [name for name, kind in described if kind == "VARCHAR"]
    numbers = [identifier(name) for name, kind in described if kind in _NUMBERS]
    if not texts or not numbers:
        return None
    count = count_rows(connection, f"FROM {table}")
    if count < 3:
        return None
    (last,) = connection.execute(
        f"SELECT {', '.join(map(identifier, texts))} FROM {table} OFFSET {count - 1}"
    ).fetchall()
    for column, text in zip(texts, last, strict=True):
        if text is not None and _LABEL.fullmatch(text):
            is_total = f"{identifier(column)} IS NOT DISTINCT FROM {literal(text)}"
            break
    else:
        return None

    sums = ", ".join(f"sum({number}::DOUBLE)" for number in numbers)
    groups = connection.execute(
        f"SELECT count(*), {sums} FROM {table} GROUP BY {is_total} ORDER BY {is_total} DESC"
    ).fetchall()
    if groups[0][0] > 1:
        return None
    # The tolerance allows for cells that were rounded when the file was saved.
    adds_up = any(
        total and rest and math.isclose(total, rest, rel_tol=1e-4)
        for total, rest in zip(groups[0][1:], groups[1][1:], strict=True)
    )
    return Total(column, text, adds_up)
