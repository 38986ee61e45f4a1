"""Indentation for statements that people will review."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_CLAUSE = re.compile(r"(SELECT|FROM|WHERE|GROUP BY|HAVING|ORDER BY|UNION|LIMIT|OFFSET|CROSS)\b|\)")


def tidy(sql: str) -> str:
    """Indent the driver's nested SELECTs by their depth. No literal may hold a line break."""
    lines: list[str] = []
    depth = 0
    for line in filter(None, map(str.strip, sql.split("\n"))):
        depth -= line.startswith(")")
        starts_clause = _CLAUSE.match(line) or not lines
        lines.append("    " * (depth + (not starts_clause)) + line)
        depth += line.endswith("(")
    return "\n".join(lines)


@dataclass(frozen=True)
class Indenter:
    """Indents statements, unless a line break in them may be part of a name or a value."""

    safe: bool

    @classmethod
    def for_texts(cls, quoted: Iterable[str]) -> Self:
        return cls(not any("\n" in text for text in quoted))

    def tidy(self, sql: str) -> str:
        return tidy(sql) if self.safe else sql

    def indent(self, sql: str, width: int = 4) -> str:
        """Every line but the first."""
        return re.sub(r"\n(?=.)", "\n" + " " * width, sql) if self.safe else sql
