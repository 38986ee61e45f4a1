"""Turn a grid of text into a typed DuckDB table, checking every cell.

The first rows suggest each column's type, and one scan loads the file and checks the suggestion.
Only if a cell contradicts it, or the first rows leave a doubt, is the file searched for
counterexamples until every column has a spelling that fits all of its cells.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import duckdb

from kmeans_sql.backends.duckdb.local import count_rows, identifier, literal
from kmeans_sql.errors import InputError
from kmeans_sql.files import dates
from kmeans_sql.files.columns import OUTLINE, Column, decimal_mark
from kmeans_sql.files.grid import SAMPLE_ROWS, Grid, Row
from kmeans_sql.files.spellings import EMPTY, TEXT, Spelling, number
from kmeans_sql.files.totals import Total, find_total
from kmeans_sql.options import FileOptions

_MISFIT = "a cell does not fit the type of its column"


@dataclass(frozen=True)
class Target:
    """The table to create, as SQL names it, and the columns that must be numbers or dates."""

    connection: duckdb.DuckDBPyConnection
    table: str
    numeric: Collection[str] = ()
    dates: Collection[str] = ()


class TypedTable:
    """Creates the target from `cells`, a scan of the grid's body."""

    def __init__(
        self, target: Target, grid: Grid, cells: str, options: FileOptions, *, comma_separated: bool
    ) -> None:
        self.target = target
        self.grid = grid
        self.options = options
        self.comma_separated = comma_separated
        self.null = options.null and options.null.strip()
        if self.null:
            # As the text NULL, so that a row of nothing else does not pass for a blank one.
            marked = f"CASE WHEN trim(COLUMNS(*)) = {literal(self.null)} THEN 'NULL'"
            cells = f"(SELECT {marked} ELSE COLUMNS(*) END AS '\\0' FROM {cells})"
        self.cells = f"{cells} AS cells"
        if options.date_format:
            dates.check_format(target.connection, options.date_format)
        self.columns = self._columns(grid.sample)
        #: For each column of codes such as 1.1 and 1.10, two that a number would confuse.
        self.codes: dict[Column, tuple[str, str]] = {}

    def create(self) -> list[str]:
        """Create the table, and return what the user should know about it."""
        chosen = self._create_typed()
        total = find_total(self.target.connection, self.target.table)
        if total and total.is_certain:
            chosen = self._create_without(total) or chosen
        # Only now, since the label of a total may have stood among numbers or dates.
        if refusal := self._refusal(chosen):
            self.target.connection.execute(f"DROP TABLE {self.target.table}")
            raise InputError(refusal)
        notes = [*([total.note()] if total else []), *self._notes(chosen)]
        return [*self.grid.notes, *(f"{self.grid.label}: {note}" for note in notes)]

    def _columns(self, sample: Sequence[Row]) -> list[Column]:
        numeric = {name.lower() for name in self.target.numeric}
        dated = {name.lower() for name in self.target.dates}
        date_format = self.options.date_format
        # Any five digits pass for a day of Excel's, so where the dates are named, no others do.
        only_named = dated and date_format in dates.SERIALS
        return [
            Column(
                position,
                name,
                (cell for row in sample if (cell := row.cell(position)) != self.null),
                decimal=self.options.decimal,
                numeric=name.lower() in numeric,
                dated=name.lower() in dated,
                date_format=None if only_named and name.lower() not in dated else date_format,
            )
            for position, name in enumerate(self.grid.names())
        ]

    def _create_typed(self) -> dict[Column, Spelling]:
        chosen = self._create_from_sample()
        if not chosen:
            self._examine_all_cells()
            chosen = self._choose()
            self._create(chosen)
        self.codes = {
            column: codes
            for column, spelling in chosen.items()
            if spelling.sql_type == "DOUBLE" and (codes := self._confused_codes(column))
        }
        if self.codes:
            chosen |= dict.fromkeys(self.codes, TEXT)
            self.target.connection.execute(f"DROP TABLE {self.target.table}")
            self._create(chosen)
        return chosen

    def _confused_codes(self, column: Column) -> tuple[str, str] | None:
        """Two cells such as 1.1 and 1.10, if the column is all numbered items."""
        if column.numeric or not all(re.fullmatch(OUTLINE, value) for value in column.values):
            return None
        # Measurements with one decimal look the same but for 2 among 1.9 and 2.1. A long file of
        # those is spared the scan.
        fractions = [value.partition(".")[2] for value in column.values]
        is_long = len(self.grid.sample) >= SAMPLE_ROWS - 1
        if is_long and not all(fractions) and not any(each.endswith("0") for each in fractions):
            return None
        codes = (
            f"SELECT DISTINCT trim({_cell(column)}) AS code FROM {self.cells} "
            f"WHERE contains({_cell(column)}, '.')"
        )
        found = self.target.connection.execute(
            f"WITH codes AS MATERIALIZED ({codes}) SELECT min(code), max(code) FROM codes "
            f"WHERE (SELECT bool_and(regexp_full_match(code, {literal(OUTLINE)})) FROM codes) "
            "GROUP BY rtrim(code, '0') HAVING count(*) > 1 ORDER BY ALL LIMIT 1"
        ).fetchall()
        return found[0] if found else None

    def _create_without(self, total: Total) -> dict[Column, Spelling] | None:
        """Create the table without its total: anew, if a label may have made a column text."""
        connection = self.target.connection
        table = self.target.table
        if total.label is None:
            rows = count_rows(connection, f"FROM {table}") - 1
            connection.execute(f"CREATE OR REPLACE TABLE {table} AS FROM {table} LIMIT {rows}")
            return None
        (column,) = (column for column in self.columns if column.name == total.column)
        others = f"trim({_cell(column)}) IS DISTINCT FROM {literal(total.label)}"
        self.cells = f"(FROM {self.cells} WHERE {others}) AS cells"
        sample = [row for row in self.grid.sample if row.cell(column.position) != total.label]
        self.columns = self._columns(sample)
        connection.execute(f"DROP TABLE {table}")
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
        mark = self.options.decimal or decimal_mark(
            self.columns, self.grid.locate, comma_separated=self.comma_separated
        )
        chosen = {}
        for column in self.columns:
            contenders = column.contenders()
            if len(contenders) > 1 or contenders[0].variant in (".", ","):
                contenders = [each for each in contenders if each.variant == mark] or [TEXT]
            chosen[column] = contenders[0]
        return chosen

    def _refusal(self, chosen: dict[Column, Spelling]) -> str | None:
        """Why the table is of no use, if a column lacks the type that was asked for."""
        for column, spelling in chosen.items():
            if spelling is TEXT and (column.numeric or column.dated):
                return column.refusal(self.grid.locate)
        date_format = self.options.date_format
        if date_format and not any(spelling.is_date for spelling in chosen.values()):
            reasons = " ".join(self._notes(chosen)) or "Correct it, or leave it out."
            return f"No column of {self.grid.label} fits --date-format {date_format!r}. {reasons}"
        return None

    def _notes(self, chosen: dict[Column, Spelling]) -> Iterator[str]:
        for (column, spelling), heading in zip(chosen.items(), self.grid.headings(), strict=True):
            name = column.name
            if name != heading:
                yield f"a further column named {heading} is read as {name}."
            if column in self.codes:
                one, other = self.codes[column]
                yield f"{name} stays text, as {one!r} and {other!r} would be the same number."
            elif spelling is TEXT and (problem := column.date_problem() or column.number_problem()):
                yield f"{name} stays text, as {problem[0][:60]!r} {problem[1]}."
            elif spelling in dates.NUMERIC and not column.dated:
                yield f"{name} is read as dates, though {column.values[0]} may be a number."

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
