"""DIST and ST_KMEANS: their results, and the names and values that they are given."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_sql.errors import KMeansError
from tests.procedures.calling import classic, nameable, routine, st_kmeans
from tests.support import reference

pytestmark = pytest.mark.not_on("spark", reason="it has no procedures")
RUSPINI = Path(__file__).parents[3] / "shared" / "data" / "small" / "ruspini.csv"


@pytest.fixture
def box(box):
    box.db.install()
    return box


def assert_classic(box, table, cols, points, k):
    centers, classes = classic(points, k)
    found = st_kmeans(box, table, cols, k, 1)
    assert [row[-1] for row in found] == list(range(1, k + 1))
    np.testing.assert_allclose([row[:-1] for row in found], centers, rtol=1e-9, atol=1e-12)
    rows = [(*point, cluster) for point, cluster in zip(points, classes, strict=True)]
    assert st_kmeans(box, table, cols, k) == sorted(rows, key=lambda row: (row[-1], row))


def test_dist_is_euclidean_in_floats(box):
    dist = routine(box, "DIST")
    calls = ["1, 2, 4, 6", "0.5, 0, 0, 0", "2000000000, 0, -2000000000, 0", "1, NULL, 1, 1"]
    select = ", ".join(f"{dist}({call}) AS d{i}" for i, call in enumerate(calls))
    assert box.sql(f"SELECT {select}") == [(5, 0.5, 4e9, None)]


def test_perfil(box):
    box.db.demo()
    before, cols = box.tables(), ["QTD_PEDIDOS", "QTD_GASTA"]
    classes = [row[2] for row in st_kmeans(box, "PERFIL", cols, 3)]
    assert classes == [1] * 60 + [2] * 26 + [3] * 3
    centers = [(round(x, 4), round(y, 2), c) for x, y, c in st_kmeans(box, "PERFIL", cols, 3, 1)]
    assert centers == [(6.4667, 5519.08, 1), (13.5769, 26035.39, 2), (29.6667, 115464.49, 3)]
    assert box.tables() == before


if RUSPINI.exists():

    def test_ruspini(box):
        cols = box.points(np.loadtxt(RUSPINI, delimiter=",", skiprows=1))
        sizes = Counter(row[2] for row in st_kmeans(box, "points", cols, 4))
        assert sorted(sizes.values()) == [15, 17, 20, 23]


@pytest.mark.parametrize(("dims", "k"), [(1, 4), (2, 12), (3, 5), (12, 3)])
def test_any_number_of_columns_gives_plain_lloyd(box, dims, k):
    box.db.install(dims=dims)
    points = reference.blobs(400, dims, k, seed=dims, spread=3)
    assert_classic(box, "points", box.points(points), points, k)
    dist = routine(box, "DIST" + ("" if dims == 2 else str(dims)))
    assert box.sql(f"SELECT {dist}({', '.join(['1'] * dims + ['3'] * dims)})") == [
        (math.sqrt(4 * dims),)
    ]


@pytest.mark.slow
@pytest.mark.not_on("mssql", reason="its procedure does not prune")
@pytest.mark.parametrize("seed", [1, 2])
def test_enough_rows_to_be_pruned_give_plain_lloyd_too(box, seed):
    points = reference.blobs(9000 * seed**2, 2, 4, seed, spread=4).round(seed)
    assert_classic(box, "points", box.points(points), points, 5)


def test_ties_duplicates_and_empty_clusters_follow_the_reference(box):
    box.points([(0, 0)])

    @given(
        st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2)), min_size=1, max_size=25),
        st.integers(1, 6),
        st.integers(0, 30),
    )
    def check(points, k, copies):
        points = points + points[:1] * copies
        box.sql("DELETE FROM {points}")
        box.db.engine.insert(box.table("points"), ["a", "b"], points)
        assert_classic(box, "points", "ab", points, min(k, len(set(points))))

    check()


@pytest.mark.parametrize(
    ("values", "k", "centers"),
    [
        ([1, 1, 1, 5, 9], 3, [1, 5, 9]),
        ([1, 4, 9], 3, [1, 4, 9]),
        ([1] * 9 + [2, 3, 9], 4, [1, 2, 3, 9]),
        ([0, 1, 10, 11, 1e10], 3, [0.5, 10.5, 1e10]),
        ([1e12, 1e12 + 1, 1e12 + 10, 1e12 + 11], 2, [1e12 + 0.5, 1e12 + 10.5]),
        ([0, 2e-20, 3e-20, 1e-19], 2, [pytest.approx(5e-20 / 3, abs=1e-33), 1e-19]),
        ([1e-200, 3e-200, 8], 2, [0, 8]),
    ],
)
def test_awkward_numbers(box, values, k, centers):
    box.points([(value, 0) for value in values])
    assert [row[:2] for row in st_kmeans(box, "points", "ab", k, 1)] == [(c, 0) for c in centers]
    assert [row[0] for row in st_kmeans(box, "points", "ab", k)] == values


@pytest.mark.parametrize(
    ("values", "k", "distinct"), [([2, 2, 7], 3, 2), ([1, 2], 5, 2), ([], 2, 0), ([None], 1, 0)]
)
@pytest.mark.parametrize("centers", [0, 1])
def test_too_few_points_are_counted(box, values, k, distinct, centers):
    box.points(values)
    with pytest.raises(KMeansError, match=f"Cannot form {k} clusters: .* only {distinct} distinct"):
        st_kmeans(box, "points", "aa", k, centers)


def test_a_row_with_null_comes_last_with_no_class(box):
    box.points([(100, None), (0, 0), (2, 2)])
    assert st_kmeans(box, "points", "ab", 1) == [(0, 0, 1), (2, 2, 1), (100, None, None)]
    assert st_kmeans(box, "points", "ab", 1, 1) == [(1, 1, 1)]


@pytest.mark.not_on("mssql", reason="FLOAT holds no NaN or Infinity")
def test_nan_and_infinity_have_no_class(box):
    box.points([1, 3])
    box.sql("INSERT INTO {points} (a) VALUES ('NaN'), ('Infinity'), ('-Infinity')")
    assert [row[2] for row in st_kmeans(box, "points", "aa", 1)] == [1, 1, None, None, None]
    assert st_kmeans(box, "points", "aa", 1, 1) == [(2, 2, 1)]


def test_a_few_far_rows_among_many_are_a_cluster(box):
    box.points([*reference.blobs(3000, 2, 1, seed=0), *[(1e6, 1e6)] * 3])
    assert Counter(row[2] for row in st_kmeans(box, "points", "ab", 2)) == {1: 3000, 2: 3}


def test_integers_money_and_flags_are_averaged_as_floats(box):
    money = "DECIMAL(10, 2)" if box.name == "duckdb" else "MONEY"
    box.create(
        "t",
        {
            "i": "INTEGER",
            "big": "INTEGER",
            "m": money,
            "f": "BIT" if box.name == "mssql" else "BOOLEAN",
        },
    )
    box.sql("INSERT INTO {t} VALUES (1, 2000000000, 1200.50, '1'), (2, 2000000000, 1300, '0')")
    assert st_kmeans(box, "t", ["i", "big"], 1, 1) == [(1.5, 2e9, 1)]
    assert st_kmeans(box, "t", ["m", "f"], 1, 1) == [(1250.25, 0.5, 1)]


def test_odd_names_stay_names(box):
    odd = [
        "margin %",
        "Income (k$)",
        'a"b',
        "a]b",
        "a:b",
        "order",
        "preço",
        "{{x}}",
        "d'Or?",
        "k",
        "class",
        "v2",
        "x1",
        "table_name",
    ]
    odd = nameable(box, odd)
    box.create("my %s table", dict.fromkeys(odd, "INTEGER"), [range(len(odd))])
    for i in range(0, len(odd), 2):
        assert st_kmeans(box, "my %s table", odd[i : i + 2], 1) == [(i, i + 1, 1)]
    assert st_kmeans(box, "MY %S TABLE", ["ORDER", "A:B"], 1) == [(5, 4, 1)]


@pytest.mark.engines("postgresql")
def test_the_exact_spelling_wins_and_two_near_ones_are_refused(box):
    box.create("Ab", {"Cd": "INTEGER", "cD": "INTEGER"}, [(1, 2)])
    box.create("aB", {"Cd": "INTEGER", "cD": "INTEGER"}, [(3, 4)])
    assert st_kmeans(box, "aB", ["cD", "Cd"], 1) == [(4, 3, 1)]
    assert st_kmeans(box, '"Ab"', ["cD", "Cd"], 1) == [(2, 1, 1)]
    for table, column in [("ab", "Cd"), ("Ab", "cd")]:
        with pytest.raises(KMeansError, match="There is no"):
            st_kmeans(box, table, [column, column], 1)


@pytest.mark.parametrize(
    ("table", "cols", "k", "centers", "message"),
    [
        ("nowhere", "ab", 1, 0, "nowhere"),
        ("t; DELETE FROM t", "ab", 1, 0, "DELETE"),
        ("t", ["a", "missing"], 1, 0, "missing"),
        ("t", ["a", "b + 1"], 1, 0, r"b \+ 1"),
        ("t", ["a", None], 1, 0, "(?i)column"),
        ("t", ["a", "word"], 1, 0, "word is not a number"),
        ("t", ["a", "huge"], 1, 0, "Scale them down"),
        ("t", "ab", 0, 0, "k must be"),
        ("t", "ab", None, 0, "k must be"),
        ("t", "ab", 501, 0, "k must be"),
        ("t", "ab", 1, 2, "1 for the centres"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(box, table, cols, k, centers, message):
    box.create(
        "t", {"a": "INTEGER", "b": "INTEGER", "word": "TEXT", "huge": "FLOAT"}, [(1, 2, "3", 1e200)]
    )
    with pytest.raises(KMeansError, match=message):
        st_kmeans(box, table, cols, k, centers)
    assert st_kmeans(box, "t", "ab", 1) == [(1, 2, 1)]


def test_views_and_temporary_tables_twice_in_a_callers_transaction(box):
    box.points([1, 1, 9])
    box.sql("CREATE VIEW {seen} AS SELECT a FROM {points}")
    temporary = "#points" if box.name == "mssql" else "kept"
    box.sql("BEGIN TRANSACTION")
    box.sql(f"CREATE {'' if box.name == 'mssql' else 'TEMPORARY'} TABLE {temporary} (a INTEGER)")
    box.sql(f"INSERT INTO {temporary} VALUES (4), (6)")
    box.sql("INSERT INTO {points} (a) VALUES (10)")
    assert [row[2] for row in st_kmeans(box, "seen", "aa", 2)] == [1, 1, 2, 2]
    assert st_kmeans(box, temporary, "aa", 1, 1, exact=True) == [(5, 5, 1)]
    box.sql("ROLLBACK")
    assert len(box.read("points")) == 3


@pytest.mark.not_on("mssql", reason="its setup is written in DuckDB's and PostgreSQL's SQL")
def test_the_source_is_read_once(box):
    box.points([0, 1, 2, 3, 10])
    counter = f"nextval('{box.ref('counter')}')"
    box.sql("CREATE SEQUENCE {counter}")
    box.sql(f"CREATE VIEW {{counted}} AS SELECT a, {counter} AS b FROM {{points}}")
    assert sorted(row[1] for row in st_kmeans(box, "counted", "ab", 2)) == [1, 2, 3, 4, 5]
    assert box.sql(f"SELECT {counter}") == [(6,)]
