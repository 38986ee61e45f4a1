"""T-SQL as nested lists of tokens, and its SELECTs as clauses. Enough to check rules on."""

import itertools
from collections import defaultdict

from kmeans_sql.backends.sqlserver.text import tokens

CLAUSES = {"SELECT", "INTO", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "OFFSET", "OPTION", "FOR"}
ENDS = {
    ";",
    "UNION",
    "EXCEPT",
    "INTERSECT",
    "INSERT",
    "UPDATE",
    "DELETE",
    "SET",
    "IF",
    "BEGIN",
    "GO",
}


def tree(sql):
    """Tokens in upper case, with a nested list for each pair of parentheses."""
    stack = [[]]
    for token in tokens(sql):
        word = token[0].upper()
        if word == "(":
            stack.append([])
            stack[-2].append(stack[-1])
        elif word == ")":
            stack.pop()
        else:
            stack[-1].append(word)
    return stack[0]


def groups(node):
    """This list and every one inside it."""
    yield node
    for item in node:
        if isinstance(item, list):
            yield from groups(item)


def words(node):
    return [item for group in groups(node) for item in group if isinstance(item, str)]


def is_in(item, choices):
    return isinstance(item, str) and item in choices


def is_query(item):
    return isinstance(item, list) and item[:1] == ["SELECT"]


def is_name(item):
    return isinstance(item, str) and (item[0] in '["_' or item[0].isalpha()) and item != "NULL"


def bare(name):
    return name.strip('[]"')


def split(node):
    """The items of a list, between its commas."""
    return [list(item) for comma, item in itertools.groupby(node, lambda t: t == ",") if not comma]


def calls(node):
    """The words that come before parentheses, as (previous item, word, contents, the rest)."""
    for i, (word, inside) in enumerate(itertools.pairwise(node)):
        if is_name(word) and isinstance(inside, list):
            yield node[i - 1] if i else "", word, inside, node[i + 2 : i + 4]


def selects(node):
    """The clauses of each SELECT that stands directly in this list."""
    found, clause = [], None
    for item in node:
        if item == "SELECT":
            found.append(defaultdict(list))
        if is_in(item, CLAUSES) and (clause or item == "SELECT"):
            clause = item
        elif is_in(item, ENDS):
            clause = None
        elif clause and item != "BY":
            found[-1][clause].append(item)
    return found


def outputs(select):
    """Each column of a SELECT as (name, expression). The name is "*" for all, or None."""
    listed = select["SELECT"][select["SELECT"][:1] == ["DISTINCT"] :]
    for item in split(listed[2:] if listed[:1] == ["TOP"] else listed):
        if item[-2:-1] == ["AS"]:
            yield bare(item[-1]), item[:-2]
        elif (item[-1] == "*" or is_name(item[-1])) and item[-2:-1] in ([], ["."]):
            yield bare(item[-1]), item
        else:
            yield None, item


def derived_tables(select):
    """Each table in parentheses, as (contents, the column names given after its alias)."""
    source = ["FROM", *select["FROM"], "", "", ""]
    for i, item in enumerate(source):
        if isinstance(item, list) and is_in(source[i - 1], {"FROM", "JOIN", "APPLY", ","}):
            given = source[i + 3] if source[i + 1] == "AS" else source[i + 2]
            yield item, [bare(name) for (name,) in split(given)] if isinstance(given, list) else []
