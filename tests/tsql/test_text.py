"""Nesting a user's T-SQL, reading its names, and writing literals and URLs."""

import re

import pytest
import sqlalchemy
from hypothesis import given
from hypothesis import strategies as st

from kmeans_sql.backends.sqlserver import TSQL
from kmeans_sql.backends.sqlserver.connection import options
from kmeans_sql.backends.sqlserver.text import mentions, nested, tokens
from kmeans_sql.errors import DatabaseError, InputError
from tests.support.tsql import check

AWKWARD = st.text("a'\"[]()-/*\\\r\n; ", min_size=1)


def test_queries_that_cannot_be_subqueries_become_ones_that_can():
    queries = [
        "WITH a AS (SELECT 1 AS x) SELECT * FROM a",
        "/* one /* two */ ) */ ;with a (x) as (select 1), b as (select x from a)\nselect * from b",
        "-- it's (\nWITH a AS (SELECT TOP 1 x FROM t ORDER BY x) SELECT * FROM a ORDER BY x -- last",
        "SELECT x FROM t UNION SELECT x FROM u ORDER BY x",
        "SELECT x, ROW_NUMBER() OVER (ORDER BY x) AS n FROM t WITH (NOLOCK)",
        "SELECT x FROM t ORDER BY x OFFSET 2 ROWS",
    ]
    twice = (nested(f"SELECT a.* FROM (\n{q}\n) AS a, (\n{q}\n) AS b") for q in queries)
    statements = [f"{prefix}SELECT * FROM {rows} AS q" for prefix, rows in twice]
    check(statements)
    assert statements[0].count("SELECT 1 AS x") == 1


@given(AWKWARD)
def test_quoted_text_is_left_as_it_is(text):
    select = f"SELECT {TSQL.text(text + '(WITH a AS (SELECT 1) SELECT 1)')} AS {TSQL.quote(text)}"
    assert nested(select) == ("", f"(\n{select}\n)")
    assert ("", text) in mentions(f"SELECT 1 FROM {TSQL.quote(text)}")


def test_a_parenthesis_cannot_end_the_statement():
    with pytest.raises(DatabaseError, match="one SELECT"):
        nested("SELECT 1 AS a) AS q DROP TABLE t SELECT * FROM (SELECT 1 AS a")


def test_names_are_found_outside_comments_and_strings():
    found = mentions("SELECT COUNT(*), 2 * 3, 'a' FROM [Sales].\"B\" JOIN db..c AS e -- d")
    assert {("sales", "b"), ("", "c")} <= found
    assert not {"a", "'a'", "d", "e", "*"} & {word for _, word in found}
    assert ("t", "*") in mentions("SELECT t.* FROM t")


@given(AWKWARD)
def test_no_literal_holds_a_line_continuation(text):
    strings = [token[0] for token in tokens(TSQL.text(text)) if token[0][0] == "'"]
    assert "".join(string[1:-1].replace("''", "'") for string in strings) == text
    assert not any(re.search(r"\\[\r\n]", string) for string in strings)


@pytest.mark.parametrize(
    ("url", "encryption"),
    [
        ("mssql://u:p@db.example/shop", "require"),
        ("mssql://u:p@localhost/shop", "request"),
        ("mssql://u:p@db.example/shop?encryption=off", "off"),
        ("mssql+pyodbc://u:p@localhost/shop?driver=ODBC+Driver+18&Encrypt=yes", "require"),
        ("mssql+pyodbc://u:p@db.example/shop?TrustServerCertificate=yes", "require"),
        ("mssql+pyodbc://u:p@db.example/shop?Encrypt=strict", "strict"),
    ],
)
def test_traffic_that_leaves_the_machine_is_encrypted(url, encryption):
    assert options(sqlalchemy.make_url(url))["encryption"] == encryption


@pytest.mark.parametrize(
    "query",
    [
        "odbc_connect=PWD%3Dsecret",
        "TrustServerCertificate=no",
        "encryption=secret",
        "login_timeout=soon",
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(query):
    with pytest.raises(InputError, match="The URL's") as caught:
        options(sqlalchemy.make_url(f"mssql://u@localhost/shop?{query}"))
    assert "secret" not in str(caught.value)
