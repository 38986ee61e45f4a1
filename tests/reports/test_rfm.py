"""`rfm` against a plain Python summary of the same orders."""

import csv
import datetime as dt
import json
import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeans_sql
from kmeans_sql import InputError
from kmeans_sql.data.features import Axis, Feature
from kmeans_sql.model import Model
from kmeans_sql.options import Definition
from kmeans_sql.rfm import COLUMNS, name_segments
from tests.nightly.helpers import Nights

ROLES = {"customer": "who", "date": "placed", "amount": "total"}
END = dt.date(2023, 12, 31)


def create(box, rows, name="orders", date="DATE", amount="DECIMAL(10, 2)"):
    """Rows are (customer, order, date, amount)."""
    columns = {"who": "INTEGER", "ref": "INTEGER", "placed": date, "total": amount}
    box.create(name, columns, [(c, o, d and str(d), a) for c, o, d, a in rows])


def rfm(box, table="orders", **options):
    return box.db.rfm(box.ref(table), **{**ROLES, **options})


def figures(box, model="orders_rfm"):
    rows = box.read(f"{model}_clusters", "who, recency, frequency, monetary")
    return {
        who: (recency, frequency, float(monetary)) for who, recency, frequency, monetary in rows
    }


def reference(rows, by_order=False, as_of=None):
    customers = defaultdict(list)
    for line, (who, order, day, amount) in enumerate(rows):
        if who is not None and not (as_of and day and day > as_of):
            key = order if by_order and order is not None else ("line", line)
            customers[who].append((key, day, amount or 0))
    purchases = {}
    for who, lines in customers.items():
        totals = defaultdict(int)
        for key, day, amount in lines:
            totals[key, day] += round(amount * 100)
        purchases[who] = [pair for pair, total in totals.items() if total >= 0]
    last = {
        who: max((day for _, day in pairs if day), default=None) for who, pairs in purchases.items()
    }
    end = as_of or max(filter(None, last.values()))
    return {
        who: (
            last[who] and (end - last[who]).days,
            len({key for key, _ in purchases[who]}),
            round(max(sum(amount for *_, amount in lines), 0), 2),
        )
        for who, lines in customers.items()
    }


def four_kinds():
    """Ten customers each: recent or long gone, with many large orders or a few small ones."""
    chance = random.Random(0)
    return [
        (
            10 * kind + i,
            None,
            END - dt.timedelta(ago + chance.randrange(10)),
            price + chance.randrange(10),
        )
        for kind, (ago, count, price) in enumerate(
            [(0, 12, 200), (0, 2, 20), (300, 12, 200), (300, 2, 20)]
        )
        for i in range(10)
        for _ in range(count)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_untidy_orders_match_the_reference(box, seed):
    chance = random.Random(seed)

    def mostly(value):
        return value if chance.random() < 0.85 else None

    rows = [
        (
            mostly(chance.randrange(40)),
            mostly(chance.randrange(6)),
            mostly(END - dt.timedelta(chance.randrange(900))),
            mostly(chance.randrange(-6000, 12000) / 100),
        )
        for _ in range(150)
    ]
    by_order, as_of = seed % 2, dt.date(2023, 3, 1) if seed > 1 else None
    create(box, rows)
    result = rfm(box, order="ref" if by_order else None, as_of=as_of, k=3)
    expected = reference(rows, by_order, as_of)
    assert figures(box) == expected
    assert result.skipped_rows == sum(recency is None for recency, *_ in expected.values()) > 0
    assert (
        f"Rows with no who are left out ({sum(row[0] is None for row in rows)})." in result.warnings
    )
    assert result.key == ("who",)


def test_segments_are_named_from_their_centres(box):
    create(box, four_kinds())
    result = rfm(box)
    labels = [label for _, label in box.read("orders_rfm_clusters", "who, cluster_label")]
    names = ["Active high value", "Active low value", "Dormant high value", "Dormant low value"]
    assert labels == [name for name in names for _ in range(10)]
    spend = [cluster.center["monetary"] for cluster in result.clusters]
    assert spend == sorted(spend)
    values = np.array(list(figures(box).values()), float)
    points = np.column_stack([values[:, 0], np.log1p(values[:, 1:])])
    groups = (points / points.std(axis=0)).reshape(4, 10, 3)
    assert result.sse == pytest.approx(((groups - groups.mean(axis=1, keepdims=True)) ** 2).sum())


def test_refresh_recomputes_from_the_orders(box):
    rows = four_kinds()
    create(box, rows)
    labels = [cluster.label for cluster in rfm(box).clusters]
    more = [(25, None, END + dt.timedelta(3), 205), (99, None, END, 15)]
    box.db.engine.insert(
        box.table("orders"),
        ["who", "ref", "placed", "total"],
        [(c, o, str(d), a) for c, o, d, a in more],
    )
    result = box.db.refresh("orders_rfm")
    assert figures(box) == reference(rows + more)
    assert [cluster.label for cluster in result.clusters] == labels
    assert (result.moved_rows, result.new_rows) == (1, 1)
    assert dict(box.read("orders_rfm_clusters", "who, cluster_label"))[25] == "Active high value"


def test_a_rerun_renames_all_but_the_labels_that_a_user_chose(box):
    create(box, four_kinds())
    first = rfm(box)
    best = next(c.id for c in first.clusters if c.label == "Active high value")
    box.db.label("orders_rfm", best, "Champions")
    later = rfm(box, as_of="2025-06-01")
    assert later.clusters[best - 1].label == "Champions"
    assert all(c.label.startswith("Dormant") for c in later.clusters if c.id != best)


def test_a_refresh_renames_all_but_the_labels_that_a_user_chose(box, way):
    create(box, four_kinds())
    ids = {cluster.label: cluster.id for cluster in rfm(box, max_drift="inf").clusters}
    nights = Nights(box, way, "orders_rfm")
    # A name that rfm could have generated is the user's all the same.
    box.db.label("orders_rfm", "Active low value", "Active mid value")
    box.sql("INSERT INTO {orders} VALUES (0, NULL, CAST('2025-06-01' AS DATE), 1)")
    run = nights.refresh(force=True)
    stored = [cluster.label for cluster in box.db.show("orders_rfm").clusters]
    assert stored[ids["Active low value"] - 1] == "Active mid value"
    (old,) = (name for name in ids if name not in (*stored, "Active low value"))
    assert set(box.read("orders_rfm_clusters", "cluster_id, cluster_label")) == set(
        enumerate(stored, 1)
    )
    assert stored == [
        label for _, label in box.read("orders_rfm_centroids", "cluster_id, cluster_label")
    ]
    assert f"Cluster {ids[old]} was {old}, and is now {stored[ids[old] - 1]}." in run.message
    assert "is now" not in (nights.refresh().message or "")


def test_a_credit_note_is_no_purchase_whatever_its_lines(box):
    day = [None, *(dt.date(2024, 1, number) for number in range(1, 21))]
    create(
        box, [(1, 1, day[1], 100), (1, 2, day[20], -100), (1, 2, day[20], 0), (2, 3, day[10], 50)]
    )
    rfm(box, order="ref", k=2)
    assert figures(box) == {1: (9, 1, 0), 2: (0, 1, 50)}


def test_other_orders_do_not_replace_the_model(box):
    create(box, four_kinds())
    create(box, four_kinds(), "orders2")
    rfm(box, labels="D,C,B,A")
    with pytest.raises(InputError, match="another source"):
        rfm(box, "orders2", model="orders_rfm")
    assert [
        label for _, label in box.read("orders_rfm_centroids", "cluster_id, cluster_label")
    ] == list("DCBA")


@pytest.mark.parametrize("kind", ["time", "text"])
def test_recency_counts_calendar_days(box, kind):
    moments = [
        "2023-12-31 23:59:59",
        "2023-12-31 00:00:00",
        "2023-12-30 23:59:59",
        "2024-01-01 00:00:01",
    ]
    sql_type = box.dialect.time_type if kind == "time" else "VARCHAR(30)"
    create(box, [(i, i, moment, 10 + i) for i, moment in enumerate(moments)], date=sql_type)
    rfm(box, as_of="2023-12-31", k=2)
    assert figures(box) == {0: (0, 1, 10), 1: (0, 1, 11), 2: (1, 1, 12)}
    before = (dt.date.today() - dt.date(2024, 1, 1)).days
    rfm(box, as_of="today", k=2)
    assert abs(figures(box)[3][0] - before) <= 1


def test_a_mistyped_year_does_not_age_every_customer(box):
    rows = four_kinds()
    create(box, [*rows, (1, None, "2203-01-01", 10)])
    assert "dated after today" in rfm(box).warnings[0]
    assert figures(box) == reference(rows)


def test_an_expression_a_filter_and_a_query(box):
    rows = four_kinds()
    create(box, rows, amount="FLOAT")
    expected = reference([(c, o, d, 2 * a) for c, o, d, a in rows if c < 30])
    rfm(box, amount="orders.total * 2 -- with tax", where="who < 30")
    assert figures(box) == expected
    box.db.rfm(
        query=f"SELECT * FROM {box['orders']};",
        **{**ROLES, "amount": "total + total"},
        where="who < 30",
    )
    assert figures(box, "rfm") == expected


@pytest.mark.engines("postgresql")
def test_money(box):
    create(box, [(1, 1, END, "1200.50"), (1, 2, END, "-0.25"), (2, 3, END, "7")], amount="money")
    rfm(box, k=2)
    assert figures(box) == {1: (0, 1, 1200.25), 2: (0, 1, 7)}


@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
def test_an_amount_that_is_no_number_adds_nothing(box):
    rows = [(1, 1, END, "NaN"), (1, 2, END, "4"), (2, 3, END, "-Infinity"), (2, 4, END, "0.1")]
    create(box, rows, amount="FLOAT")
    rfm(box, k=2)
    assert figures(box) == {1: (0, 2, 4), 2: (0, 2, 0.1)}


def test_odd_names(box):
    columns = {
        "frequency": "INTEGER",
        "order": "INTEGER",
        "data do {{pedido}}": "DATE",
        "Total (R$)": "FLOAT",
    }
    box.create("Vendas 24", columns, [(i, 1, f"2023-01-0{i}", 1.5 * i) for i in (1, 2, 3)])
    customer, order, date, amount = columns
    result = rfm(
        box, "Vendas 24", customer=customer, order=order, date=date, amount=amount.lower(), k=2
    )
    assert result.key == ("source_frequency",)
    assert box.read("Vendas 24_rfm_clusters", "source_frequency, recency, frequency") == [
        (1, 2, 1),
        (2, 1, 1),
        (3, 0, 1),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"customer": "whom"}, "no column whom.*who"),
        ({"amount": "totl"}, "no column totl.*total"),
        ({"amount": "SUM(total)"}, "--amount takes the value of one row"),
        ({"amount": "placed"}, "--amount needs a number"),
        ({"date": "ref"}, "--date needs a date"),
        ({"as_of": "31/12/2023"}, "--as-of takes a date"),
        ({"as_of": "1999-01-01"}, "no purchase .*--as-of"),
        ({"where": "total < 0"}, "no purchase"),
        ({"where": "nothing = 1"}, "Cannot read .*orders"),
        ({"cols": "total"}, "rfm sets cols"),
    ],
)
def test_refusals(box, options, message):
    create(box, [(1, 1, END, 5), (2, 2, END, 9)])
    with pytest.raises(InputError, match=message):
        rfm(box, **options)
    assert box.tables() == {"orders"}


def test_text_that_could_be_two_dates_is_refused(box):
    create(box, [(1, 1, "03/04/2023", 5), (2, 2, "2023-01-01", 9)], date="VARCHAR(30)")
    with pytest.raises(InputError, match="03/04/2023.*YYYY-MM-DD"):
        rfm(box, k=1)


@pytest.mark.engines("duckdb")
def test_the_model_survives_a_renamed_file(box, tmp_path):
    create(box, four_kinds())
    rfm(box)
    box.disconnect()
    box.url = str((tmp_path / box.url).rename(tmp_path / "renamed.duckdb"))
    assert box.db.refresh("orders_rfm").rows == 40


def test_command_line(box, tmp_path):
    create(box, four_kinds())
    roles = [word for name, column in ROLES.items() for word in (f"--{name}", column)]
    printed = box.json("rfm", "--table", box.ref("orders"), *roles, "--plot", tmp_path / "rfm.svg")
    assert (printed["model"], printed["rows"], printed["k"]) == ("orders_rfm", 40, 4)
    assert "Dormant high value (10)" in (tmp_path / "rfm.svg").read_text("utf-8")


@pytest.mark.engines("duckdb")
def test_from_a_spreadsheets_file_to_another(box, tmp_path):
    rows = [(c, o, d, a + 0.5) for c, o, d, a in four_kinds()]
    lines = [f"{c:03};{d:%d/%m/%Y};{a}".replace(".", ",") for c, _, d, a in rows]
    (tmp_path / "orders.csv").write_text("\n".join(["who;placed;total", *lines]))
    box.db.rfm(file=tmp_path / "orders.csv", **ROLES, export=tmp_path / "out.csv")
    _, *saved = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    found = {who: tuple(map(float, values[:3])) for who, *values in saved}
    assert found == {f"{who:03}": values for who, values in reference(rows).items()}
    assert box.tables() == set()


@given(st.lists(st.tuples(st.floats(0, 900), *[st.floats(-3, 3)] * 2), min_size=1, max_size=20))
def test_names_are_distinct_and_follow_recency(centers):
    days = [own for own, *_ in centers]
    axes = [Axis(mean=200, deviation=150), Axis(deviation=1), Axis(deviation=1)]
    features = tuple(Feature(c, "", axes=(axis,)) for c, axis in zip(COLUMNS, axes, strict=True))
    definition, ids = Definition(table="customers", cols=COLUMNS), range(1, len(days) + 1)
    model = Model(
        "m", definition, features, tuple(centers), tuple(ids), ("",) * len(days), orders="orders"
    )
    with kmeans_sql.connect(":memory:") as db:
        names = name_segments(db.engine, model).labels
    assert len(set(names)) == len(names)
    stages = {"Active": 1, "Occasional": 2, "Lapsing": 2, "Dormant": 3}
    ranks = [stages[name.split()[0]] for _, name in sorted(zip(days, names, strict=True))]
    assert ranks == sorted(ranks)


def test_a_model_of_the_first_release_is_known_by_its_query(box):
    """Its layout says neither where the orders are nor which labels a user gave."""
    box.create(
        "orders",
        {"who": "INTEGER", "day": "DATE", "paid": "FLOAT"},
        [(i % 9, f"2024-01-{i + 1:02}", i * i) for i in range(28)],
    )
    made = box.db.rfm(
        box.ref("orders"), customer="who", date="day", amount="paid", k=2, init="first"
    )
    layout = json.loads(box.read("kmeans_models", "layout")[0][0])
    old = {name: layout[name] for name in ("key", "published", "columns")}
    box.bookkeeping.update("models", {"model": made.model}, {"layout": json.dumps(old)})
    assert box.db.refresh(made.model).fitted.orders == made.fitted.orders is not None


@given(
    seed=st.integers(0, 99), days=st.integers(1, 40), by_order=st.booleans(), dated=st.booleans()
)
def test_a_window_counts_only_its_days(box, seed, days, by_order, dated):
    rng = random.Random(seed)
    rows = [
        (
            rng.randrange(12),
            i // 2 if by_order else i,
            END - dt.timedelta(rng.randrange(60)),
            rng.randrange(-5, 50),
        )
        for i in range(60)
    ]
    box.sql("DROP TABLE IF EXISTS {orders}")
    create(box, rows)
    as_of = END - dt.timedelta(5) if dated else None
    options = {"order": "ref" if by_order else None, "as_of": as_of}
    rfm(box, k=1, window=f"{days}d", replace=True, force=True, **options)
    whole = reference(rows, by_order, as_of)
    latest = max(day for _, _, day, paid in rows if paid >= 0)
    end = as_of or latest
    inside = [row for row in rows if 0 <= (end - row[2]).days < days or row[2] > end]
    recent = reference(inside, by_order, as_of or END)
    expected = {who: (own[0], *recent.get(who, (0, 0, 0))[1:]) for who, own in whole.items()}
    assert figures(box) == expected


def test_a_time_zone_says_where_a_day_begins(box, way):
    zoned = {"spark": "TIMESTAMP", "mssql": "DATETIMEOFFSET"}.get(box.name, "TIMESTAMPTZ")
    tokyo = "Tokyo Standard Time" if box.name == "mssql" else "Asia/Tokyo"
    moments = ["2024-01-01 14:00:00+00:00", "2024-01-01 16:00:00+00:00"]
    create(box, [], date=zoned)
    for i, moment in enumerate(moments):
        box.sql(f"INSERT INTO {{orders}} VALUES ({i}, {i}, CAST('{moment}' AS {zoned}), {5 + i})")
    assert rfm(box, k=2, timezone=tokyo).clusters[0].center["recency"] == pytest.approx(1)
    Nights(box, way, "orders_rfm").refresh()
    assert figures(box) == {0: (1, 1, 5), 1: (0, 1, 6)}
    for zone in ("Mars/Olympus", "+09:00"):
        with pytest.raises(InputError, match="Europe/Lisbon"):
            rfm(box, timezone=zone)


def test_predict_sums_up_orders_from_the_shops_own_latest_day(box, tmp_path):
    rows = [
        (who, n, END - dt.timedelta(30 * who + n), 10 + who) for who in range(8) for n in range(2)
    ]
    create(box, [*rows, (7, 9, END, None), (7, 9, END, 999)])
    result = rfm(box, k=2, where="ref < 9", window=200)
    columns = "who, recency, frequency, monetary, cluster_id"
    published = box.read("orders_rfm_clusters", columns)
    box.cli("predict", "orders_rfm", "--table", box.ref("orders"), "--output", "scored")
    assert box.read("scored", columns) == published
    create(box, rows[-2:], "few")
    box.db.predict("orders_rfm", table=box.ref("few"), output="scored")
    assert box.read("scored", columns) == published[-1:]
    (tmp_path / "o.csv").write_text("who,ref,placed,total\n1,1,21/12/2023,5\n")
    for as_of, recency in ((None, 10), ("2024-01-01", 11)):
        scored = box.db.predict("orders_rfm", file=tmp_path / "o.csv", as_of=as_of)
        assert scored.to_pandas().recency.tolist() == [recency]
    assert not [c for c in result.clusters if "recency" in c.description]
    assert "no usable amount in total count as orders of 0 (1)" in rfm(box, k=2).warnings[0]
    box.sql("DROP TABLE {orders}")
    with pytest.raises(InputError, match="Give the day with --as-of"):
        box.db.predict("orders_rfm", table=box.ref("few"))
    assert box.db.predict("orders_rfm", table=box.ref("few"), as_of=END).rows == 1


@pytest.mark.parametrize(("day", "advice"), [("03/04/2024", "%d/%m/%Y"), ("45385", "excel")])
def test_a_files_unclear_dates_name_an_option_that_works(tmp_path, day, advice):
    (tmp_path / "o.csv").write_text(f"who,placed,total\n1,{day},5\n2,{day},7\n")
    with kmeans_sql.connect(":memory:") as db:
        with pytest.raises(InputError, match=f"--date-format '?{advice}"):
            db.rfm(file=tmp_path / "o.csv", k=2, **ROLES)
        assert db.rfm(file=tmp_path / "o.csv", k=2, date_format=advice, **ROLES).rows == 2


def test_a_profile_takes_further_columns_from_the_orders(box):
    columns = {
        "who": "INTEGER",
        "placed": "DATE",
        "total": "FLOAT",
        "units": "INTEGER",
        "town": "TEXT",
    }
    rows = [
        (1, 0, 9.0, 1, "Rio"),
        (1, 50, 9.0, 99, None),
        (2, 0, 9.0, 2, "Rio"),
        (2, 1, 0.0, None, "Faro"),
    ]
    rows += [(3, 5, 900.0, 7, "Faro")]
    box.create("orders", columns, [(who, END - dt.timedelta(n), *rest) for who, n, *rest in rows])
    rfm(box, k=2, window=30)
    found = box.db.profile("orders_rfm", "TOWN", "units,monetary")
    assert [(c.sum, c.missing) for c in found.clusters] == [
        ({"units": 3, "monetary": 18}, {"town": 1}),
        ({"units": 7, "monetary": 900}, {}),
    ]
    assert found.clusters[0].levels == {"town": {"Faro": 0, "Rio": 1}}
