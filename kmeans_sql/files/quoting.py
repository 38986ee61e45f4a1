"""Names, text and paths in DuckDB's SQL.

Values go in as literals, because binding a parameter makes DuckDB import NumPy and pandas.
"""

import glob
from pathlib import Path


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def one_file(path: Path) -> str:
    """A literal for a reader function, which would take `sales[1].csv` for a pattern."""
    return literal(glob.escape(str(path.absolute())))
