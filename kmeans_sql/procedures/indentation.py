"""Indentation for statements that people will review."""

import re

_CLAUSE = re.compile(r"(SELECT|FROM|WHERE|GROUP BY|HAVING|ORDER BY|UNION|LIMIT|OFFSET|CROSS)\b|\)")


def tidy(sql: str) -> str:
    """Indent the driver's nested SELECTs by their depth. No literal may hold a line break."""
    lines, depth = [], 0
    for line in filter(None, map(str.strip, sql.split("\n"))):
        depth -= line.startswith(")")
        starts_clause = _CLAUSE.match(line) or not lines
        lines.append("    " * (depth + (not starts_clause)) + line)
        depth += line.endswith("(")
    return "\n".join(lines)
