"""The Jinja environment of a dialect."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

import jinja2

from kmeans_sql.names import numbered
from kmeans_sql.version import __version__

#: A sum is a tree as deep as it is long, and Spark's stack overflows at a depth of 500.
MAX_TERMS = 200


@cache
def environment(dialect: Any) -> jinja2.Environment:
    """Templates see `dialect`, its macros as `sql`, and the filters defined here."""
    shared = jinja2.PackageLoader("kmeans_sql.sql")
    own = jinja2.PackageLoader("kmeans_sql.sql", f"templates/{dialect.name}")
    found = jinja2.Environment(
        loader=jinja2.ChoiceLoader([own, shared]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled(dialect),
    )
    found.filters.update(quote=dialect.quote, literal=dialect.literal, nest=nest)
    found.filters["prefixed"] = lambda name, prefix: f"{prefix}{name}"
    macros = SimpleNamespace()
    found.globals.update(dialect=dialect, sql=macros, numbered=numbered, summed=summed)
    for template in ("syntax.sql", "own_syntax.sql"):
        vars(macros).update(vars(found.get_template(template).module))
    return found


def _compiled(dialect: Any) -> jinja2.BytecodeCache | None:
    """Compiling the templates takes as long as a small run, so keep them in the temp folder."""
    # Compiled code holds constants as the dialect wrote them.
    pattern = f"kmeans-sql-{__version__}-{zlib.crc32(repr(dialect).encode())}-%s.cache"
    with suppress(OSError, RuntimeError):
        return jinja2.FileSystemBytecodeCache(pattern=pattern)
    return None


def syntax(dialect: Any) -> Any:
    """The macros of `syntax.sql`, less those that the dialect's `own_syntax.sql` replaces."""
    return environment(dialect).globals["sql"]


def nest(sql: str, width: int = 4) -> str:
    """Indent a subquery, unless it quotes something: a line break there may be part of a value."""
    if any(mark in sql.replace("'0'", "") for mark in "'\"[`$"):
        return sql
    return sql.replace("\n", "\n" + " " * width)


def summed(term: str, *values: Sequence[str], sign: str = " + ") -> str:
    """Format a term with each of the values, and add or subtract them. Long sums are grouped."""
    terms = list(map(term.format, *values))
    if len(terms) > MAX_TERMS:
        groups = (terms[first : first + 50] for first in range(0, len(terms), 50))
        terms = [f"({' + '.join(group)})" for group in groups]
    return sign.join(terms)
