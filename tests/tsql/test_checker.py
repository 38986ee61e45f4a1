"""The checker finds each kind of fault, and passes the nearest right statement."""

import pytest

from tests.support.tsql import check, faults

FENCE = " ORDER BY (SELECT NULL) OFFSET 0 ROWS FETCH NEXT 9 ROWS ONLY"


def cases(depth):
    return "SELECT " + "CASE WHEN a = 1 THEN (" * depth + "1" + ") END" * depth + " FROM t"


def layers(fence):
    sql = "SELECT a FROM t"
    for _ in range(5):
        sql = f"SELECT {' + '.join('a' * 10)} AS a FROM ({sql}{fence}) AS q"
    return sql


def branches(operand):
    return f"SELECT CASE {operand} {'WHEN b THEN 1 ' * 300}END FROM t"


# fmt: off
PAIRS = [
    ("Incorrect syntax", "SELECT a FROM t LIMIT 1", "SELECT TOP 1 a FROM t"),
    ("Incorrect syntax", "SELECT a > 1 AS big FROM t", "SELECT CASE WHEN a > 1 THEN 1 END AS big FROM t"),
    ("", "SELECT a::float FROM t", "SELECT CAST(a AS FLOAT), 'a::float' FROM t"),
    ("102", "SELECT a FROM t WHERE b = TRUE", "SELECT a FROM t WHERE b = [TRUE]"),
    ("164", "SELECT a FROM t GROUP BY 1", "SELECT a + 1 FROM t GROUP BY a + 1"),
    ("207", "SELECT a + 1 AS b FROM t GROUP BY b", "SELECT a + 1 AS a FROM t GROUP BY a"),
    ("207", "SELECT a AS b FROM t ORDER BY -b", "SELECT a AS b FROM t ORDER BY b DESC"),
    ("144", "SELECT 1 FROM t GROUP BY (SELECT a)", "SELECT (SELECT a) FROM t GROUP BY a"),
    ("145", f"SELECT DISTINCT a FROM t{FENCE}", f"SELECT a FROM t{FENCE}"),
    ("104", f"SELECT * FROM (SELECT a FROM t UNION SELECT b FROM t{FENCE}) AS q", f"SELECT * FROM (SELECT a FROM t{FENCE}) AS q"),
    ("169", "SELECT a FROM t ORDER BY a, b, a DESC", "SELECT a FROM t ORDER BY a, b"),
    ("408", "SELECT a FROM t ORDER BY 1 + 1", "SELECT a FROM t ORDER BY 1"),
    ("POWER", "SELECT POWER(2, a) FROM t", "SELECT POWER(2e0, a) FROM t"),
    ("4112", "SELECT ROW_NUMBER() OVER () FROM t", "SELECT SUM(a) OVER () FROM t"),
    ("5309", "SELECT RANK() OVER (ORDER BY 1) FROM t", "SELECT RANK() OVER (ORDER BY (SELECT 1)) FROM t"),
    ("", "SELECT COUNT(DISTINCT a) OVER () FROM t", "SELECT COUNT(DISTINCT a) FROM t"),
    ("8155", "SELECT * FROM (SELECT a + 1 FROM t) AS q", "SELECT * FROM (SELECT a + 1 FROM t) AS q (b)"),
    ("8156", "SELECT * FROM (SELECT a, t.[a] FROM t) AS q", "SELECT a, t.[a] FROM t"),
    ("195", "SELECT LN(a) FROM t", "SELECT LOG(a), dbo.LN(a) FROM t"),
    ("195", "SELECT LEAST(a, b) FROM t", "SELECT (SELECT MIN(v) FROM (VALUES (a), (b)) AS q (v)) FROM t"),
    ("189", "SELECT ROUND(a) FROM t", "SELECT ROUND(a, 0) FROM t"),
    ("125", cases(11), cases(10)),
    ("130", "SELECT SUM((SELECT a)) FROM t", "SELECT SUM(SUM(a)) OVER () FROM t"),
    ("130", "SELECT MIN(MAX(a)) FROM t", "SELECT MIN(CAST(a AS NVARCHAR(MAX))) FROM t"),
    ("8124", "SELECT * FROM t CROSS APPLY (SELECT MIN(c.x - t.x) AS d FROM c) AS q",
             "SELECT * FROM t CROSS APPLY (SELECT MIN(c.x - c.y) - t.x AS d FROM c) AS q"),
    ("8124", "SELECT (SELECT MIN(v - a) FROM (VALUES (1)) AS q (v)) FROM t",
             "SELECT (SELECT MIN(v) - a FROM (VALUES (1)) AS q (v)) FROM t"),
    ("", "SELECT * FROM (SELECT a FROM t ORDER BY a) AS q", "SELECT * FROM (SELECT TOP 1 a FROM t ORDER BY a) AS q"),
    ("10738", "INSERT INTO t (a) VALUES (0)" + ", (1)" * 1000, "INSERT INTO t (a) VALUES (0)" + ", (1)" * 999),
    ("8632", layers(""), layers(FENCE)),
    ("8632", branches(" + ".join("a" * 300)), branches("a")),
]
# fmt: on


@pytest.mark.parametrize(("error", "wrong", "right"), PAIRS, ids=lambda text: text[:30])
def test_a_fault_is_found_and_its_mended_form_passes(error, wrong, right):
    ((text, message),) = faults([wrong, right])
    assert text == wrong
    assert error in message


def test_check_shows_the_statement():
    with pytest.raises(AssertionError, match=r"195: LN .*\nSELECT LN"):
        check(["SELECT 1", "SELECT LN(2)"])
