"""The SQL templates, and the Jinja environment of a dialect.

Each package keeps its templates in a folder `sql`. A file holds those of one concept, and each
begins with a line such as `-- name: update`. A backend's own template replaces a shared one of
the same name.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import jinja2

from kmeans_sql.names import numbered
from kmeans_sql.version import __version__

if TYPE_CHECKING:
    from kmeans_sql.backends.dialect import Dialect

PACKAGE = Path(__file__).parents[1]
#: A sum is a tree as deep as it is long, and Spark's stack overflows at a depth of 500.
MAX_TERMS = 200


@cache
def environment(dialect: "Dialect") -> jinja2.Environment:
    """Build the environment. Templates see `dialect`, its macros as `sql`, and the helpers here."""
    own = PACKAGE.glob(f"backends/{dialect.backend}/sql/*.sql")
    found = jinja2.Environment(
        loader=jinja2.DictLoader(read_templates([*PACKAGE.glob("*/sql/*.sql"), *own])),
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
    for template in ("syntax", "own_syntax"):
        vars(macros).update(vars(found.get_template(template).module))
    return found


def read_templates(files: Iterable[Path]) -> dict[str, str]:
    """Split files into their named templates. A later one replaces an earlier."""
    templates = {}
    for file in files:
        _, *parts = re.split(r"(?m)^-- name: (\S+)\n", file.read_text("utf-8"))
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            templates[name] = text.rstrip("\n")
    return templates


def _compiled(dialect: "Dialect") -> jinja2.BytecodeCache | None:
    """A cache in the temp folder, since compiling the templates takes as long as a small run."""
    # Compiled code holds constants as the dialect wrote them.
    pattern = f"kmeans-sql-{__version__}-{zlib.crc32(repr(dialect).encode())}-%s.cache"
    with suppress(OSError, RuntimeError):
        return jinja2.FileSystemBytecodeCache(pattern=pattern)
    return None


def syntax(dialect: "Dialect") -> Any:
    """The macros of the template `syntax`, with those of the dialect's `own_syntax` on top."""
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
