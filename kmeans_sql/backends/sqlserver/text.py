"""Reading just enough of a user's T-SQL to nest it in a statement and to see what it names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kmeans_sql.errors import DatabaseError

_TOKEN = re.compile(r"""--[^\r\n]*|/\*|'(?:[^']|'')*'|"(?:[^"]|"")*"|\[(?:[^]]|]])*]|[\w@#$]+|\S""")
_BEYOND_ASCII = r"[^\x00-\x7f]+"
_COMMENT_MARK = re.compile(r"/\*|\*/")


@dataclass
class _Level:
    """Where each keyword first stands in one pair of parentheses, outside the nested ones."""

    start: int
    words: dict[str, int] = field(default_factory=dict)


def nested(select: str) -> tuple[str, str]:
    """A query as a WITH clause to start a statement with, and a derived table to use in it."""
    # Unless its parentheses pair up, the text could end the statement and begin another.
    depth = 0
    for token in tokens(select):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth < 0:
            raise DatabaseError("It closes a parenthesis that it did not open. Give one SELECT.")
    return lifted(f"(\n{select}\n)")


def lifted(sql: str) -> tuple[str, str]:
    """The WITH clauses of a statement's subqueries, as one, and the statement without them.

    T-SQL allows no WITH in a subquery, and ORDER BY only with a row limit. Users' queries have
    both, and become subqueries.
    """
    levels = [_Level(0)]
    definitions: list[str] = []
    edits: list[tuple[int, int, str]] = []
    for token in tokens(sql):
        if token[0] == "(":
            levels.append(_Level(token.end()))
        elif token[0] != ")" or len(levels) == 1:
            levels[-1].words.setdefault(token[0].upper(), token.start())
        elif "SELECT" in (words := (level := levels.pop()).words):
            if words.get("WITH", len(sql)) < words["SELECT"]:
                definitions.append(sql[words["WITH"] + len("WITH") : words["SELECT"]])
                edits.append((level.start, words["SELECT"], "\n"))
            if "ORDER" in words and not words.keys() & {"TOP", "OFFSET", "FOR"}:
                edits.append((token.start(), token.start(), " OFFSET 0 ROWS"))
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return f"WITH{','.join(dict.fromkeys(definitions))}\n" if definitions else "", sql


def mentions(sql: str) -> set[tuple[str, str]]:
    """Each word with the one that qualifies it, or "", unquoted and in lower case.

    Strings and aliases do not count, and a `*` only where it stands for all columns.
    """
    found = set()
    before = last = ""
    for token in tokens(sql):
        word = token[0].lower()
        if len(word) > 1 and word[0] in '["':
            word = word[1:-1].replace(word[-1] * 2, word[-1])
        is_product = word == "*" and last not in ("select", "distinct", "all", ",", ".")
        if not (is_product or token[0][0] == "'" or last == "as"):
            found.add((before if last == "." and before != "." else "", word))
        before = last
        last = word
    return found


def ascii_literal(literal: str) -> str:
    """An expression for a quoted string, in which NCHAR spells each character beyond ASCII."""

    def spelled(found: re.Match[str]) -> str:
        units = memoryview(found[0].encode("utf-16")).cast("H")[1:]
        return f"' + {' + '.join(f'NCHAR({unit})' for unit in units)} + N'"

    return f"(CAST(N'' AS NVARCHAR(MAX)) + N{re.sub(_BEYOND_ASCII, spelled, literal)})"


def with_ascii_literals(sql: str) -> str:
    """A query whose strings read the same in any code page."""
    for token in reversed(list(tokens(sql))):
        if token[0][0] == "'" and not token[0].isascii():
            prefix = re.search(r"(?i)\bN\Z", sql[: token.start()])
            start = (prefix or token).start()
            sql = sql[:start] + ascii_literal(token[0]) + sql[token.end() :]
    return sql


def tokens(sql: str) -> Iterator[re.Match[str]]:
    """Everything but space and comments, which nest."""
    position = 0
    while token := _TOKEN.search(sql, position):
        position = token.end()
        depth = int(token[0] == "/*")
        while depth and (mark := _COMMENT_MARK.search(sql, position)):
            position = mark.end()
            depth = depth + (1 if mark[0] == "/*" else -1)
        if not token[0].startswith(("--", "/*")):
            yield token
