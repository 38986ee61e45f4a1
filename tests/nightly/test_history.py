"""`members` and `moves`, against snapshots that the tests take themselves."""

import csv
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql import GateError, InputError, parsing
from tests.nightly.helpers import GROUPS, LABELS, Nights, day, published, reload, snapshot

HISTORY = "points_cluster_history"


def begin(box, **options):
    return box.fit(GROUPS, centers="1;11;100", labels=LABELS, as_of=day(0), **options)


def members(box, on, **options):
    found = box.db.members("points", on, output="members", **options)
    rows = box.read("members")
    assert [c.size for c in found.clusters if c.size] == [
        size for _, size in sorted(Counter(row[-2] for row in rows).items())
    ]
    return rows


def moves(box, since, until, **options):
    found = box.db.moves("points", since, until, output="moved", **options)
    rows = box.read("moved", "id, from_cluster_label, to_cluster_label")
    counts = {(flow.from_label, flow.to_label): flow.rows for flow in found.moves}
    assert counts == Counter(row[1:] for row in rows)
    return rows


def test_the_history_has_each_move_arrival_and_departure(box, way):
    begin(box)
    nights = Nights(box, way)
    taken = [snapshot(box)]
    reload(box, [11, *GROUPS[1:], 99], [*range(10), 20])
    assert nights.refresh(as_of=day(1)).version == 2
    taken.append(snapshot(box))
    reload(box, [100, None, *GROUPS[2:], 99], [*range(10), 20])
    run = nights.refresh(as_of=day(3), frozen=True)
    assert (run.version, run.as_of) == (3, day(3))
    taken += [taken[-1], snapshot(box)]
    assert box.columns(HISTORY) == ["id", "from_cluster_id", "to_cluster_id", "version", "as_of"]
    assert box.read(HISTORY, order="4, 1") == [
        (0, 1, 2, 2, day(1)),
        (20, None, 3, 2, day(1)),
        (0, 2, 3, 3, day(3)),
        (1, 1, None, 3, day(3)),
    ]
    assert box.read("points_moves") == box.read(HISTORY, order="4, 1")[2:]
    assert [members(box, day(n)) for n in (0, 2, 3)] == [taken[0], taken[2], taken[3]]
    assert moves(box, day(0), day(3)) == [
        (0, "Bronze", "Ouro"),
        (1, "Bronze", None),
        (20, None, "Ouro"),
    ]


def test_the_commands_print_filter_and_export(box, tmp_path):
    begin(box)
    reload(box, [11, 12, *GROUPS[2:9]])
    box.cli("refresh", "points", "--as-of", day(1))
    question = ("moves", "points", "--since", day(0), "--until", day(1))
    assert box.json(*question)["moves"] == [
        {"from": "Bronze", "to": "Prata", "rows": 2},
        {"from": "Ouro", "to": None, "rows": 1},
    ]
    assert "Ouro  (none)     1" in box.cli(*question, "--to", "none").stdout
    assert "Nobody moved" in box.cli(*question, "--from", "2").stdout
    box.cli(*question, "--from", "bronze", "--to", "Prata", "--export", tmp_path / "m.csv")
    assert sorted(csv.reader((tmp_path / "m.csv").read_text("utf-8-sig").splitlines())) == [
        ["0", "1", "Bronze", "2", "Prata"],
        ["1", "1", "Bronze", "2", "Prata"],
        ["id", "from_cluster_id", "from_cluster_label", "to_cluster_id", "to_cluster_label"],
    ]
    found = box.json("members", "points", "--on", day(0), "--export", tmp_path / "on.csv")
    assert (found["rows"], found["version"], found["on"]) == (10, 1, "2024-03-01")
    assert len((tmp_path / "on.csv").read_text().splitlines()) == 11
    assert "such as Bronze, Prata" in box.cli(*question, "--from", "Gold", code=2).stderr
    assert "yet to come" in box.cli("members", "points", "--on", "2999-01-01").stderr


def test_answers_use_each_dates_labels(box):
    begin(box)
    before = members(box, day(0))
    box.db.label("points", "Ouro", "Gold")
    assert box.read("members") == before == members(box, day(0))
    assert members(box, "today")[-1] == (9, 3, "Gold")
    assert moves(box, day(0), "today") == []
    reload(box, [100, *GROUPS[1:9], 11])
    box.db.refresh("points")
    assert moves(box, day(0), "today") == [(0, "Bronze", "Gold"), (9, "Ouro", "Prata")]


def test_a_change_of_k_logs_every_key_that_changed(box):
    begin(box)
    before = snapshot(box)
    result = box.run(centers="1;12", scale="none", labels="Low,Ouro", as_of=day(1))
    assert [c.size for c in result.clusters] == [8, 2]
    assert [row[:3] for row in box.read(HISTORY)] == [
        *((i, 2, 1) for i in (4, 5, 6, 7)),
        *((i, 3, 2) for i in (8, 9)),
    ]
    assert members(box, day(0)) == before
    # Ouro has another number but is Ouro still, and cluster 1 is no longer Bronze.
    assert moves(box, day(0), day(1)) == [(i, label, "Low") for i, _, label in before[:8]]


NIGHT = st.tuples(
    st.sampled_from(["refresh", "frozen", "rollback", "k"]),
    st.dictionaries(st.integers(3, 12), st.sampled_from([None, 1, 2, 11, 12, 100]), min_size=1),
    st.integers(0, 1),
)


@pytest.mark.slow
@settings(max_examples=min(settings().max_examples, 8))
@given(nights=st.lists(NIGHT, min_size=2, max_size=5))
def test_any_nights_can_be_looked_up(box, nights):
    if box.db.models():
        box.db.drop("points")
        box.sql("DROP TABLE {points}")
    box.fit([0, 10, 100, 1, 11], centers="0;10;100", as_of=day(0))
    taken, now = {0: snapshot(box)}, 0
    for kind, rows, days in nights:
        reload(box, [0, 10, 100, *rows.values()], [0, 1, 2, *rows])
        now += days
        if kind == "k":
            box.run(k=5 - box.db.show("points").k, init="first", replace=True, as_of=day(now))
        elif kind == "rollback":
            box.db.rollback("points", to=1, as_of=day(now))
        else:
            box.db.refresh("points", frozen=kind == "frozen", force=True, as_of=day(now))
        taken[now] = snapshot(box)
    for number, expected in taken.items():
        assert members(box, day(number)) == expected
        first, last = ({key: label for key, _, label in taken[n]} for n in (number // 2, number))
        pairs = [(key, first.get(key), last.get(key)) for key in sorted({*first, *last})]
        assert moves(box, day(number // 2), day(number)) == [p for p in pairs if p[1] != p[2]]


def test_business_dates_never_lie_ahead_or_go_back(box, way):
    today = parsing.today()
    assert box.fit(GROUPS, 3, init="first").as_of >= today
    nights = Nights(box, way)
    # The first date was not given, so earlier nights can still be filled in.
    nights.refresh(as_of=day(5))
    nights.refresh(as_of=day(5))
    nights.fails("before .*earlier result", as_of=day(4), error=InputError)
    nights.fails("up to today|in the future", as_of=day(9999), error=InputError)
    assert nights.refresh().as_of >= today
    assert [box.db.members("points", on).version for on in (day(5), "today")] == [3, 4]
    assert "as_of" not in box.db.show("points").definition
    with pytest.raises(InputError, match="begins on 2024-03-06.*no result by then"):
        box.db.members("points", day(4))
    with pytest.raises(InputError, match="Swap"):
        box.db.moves("points", day(6), day(5))


def test_history_days_prunes_and_then_refuses(box, way):
    begin(box, history_days=2)
    nights, taken = Nights(box, way), {}
    for night in range(1, 6):
        reload(box, [11 if night % 2 else 0, *GROUPS[1:]])
        nights.refresh(as_of=day(night))
        taken[night] = snapshot(box)
    assert box.read(HISTORY, "as_of") == [(day(3),), (day(4),), (day(5),)]
    assert members(box, day(3)) == taken[3]
    for ask in (lambda: members(box, day(2)), lambda: moves(box, day(2), day(5))):
        with pytest.raises(InputError, match="begins on 2024-03-04.*--history-days"):
            ask()
    box.db.refresh("points", history_days="inf", as_of=day(9))
    assert members(box, day(2)) == taken[2]
    with pytest.raises(InputError, match="cannot answer"):
        members(box, day(1))


def test_a_table_of_the_historys_name_is_never_overwritten(box):
    begin(box)
    box.create(HISTORY, {"mine": "INTEGER"}, [[7]])
    before = published(box)
    for command in (
        lambda: box.db.refresh("points", replace=True),
        lambda: box.run(k=2, replace=True),
    ):
        with pytest.raises(InputError, match="even --replace.*Rename it"):
            command()
    assert published(box) == before
    box.db.drop("points")
    assert box.read(HISTORY) == [(7,)]


def test_an_answer_never_overwrites_a_result_or_the_source(box):
    begin(box)
    box.db.refresh("points")
    before = published(box), box.read("points")
    for table in ("points", "points_clusters", "points_moves", HISTORY, "kmeans_versions"):
        with pytest.raises(InputError, match="another --output"):
            box.db.members("points", day(0), output=table, replace=True)
    with pytest.raises(InputError, match="holds the history"):
        box.db.predict("points", table=box.ref("points"), output=HISTORY, replace=True)
    assert (published(box), box.read("points")) == before


def test_after_a_change_of_key_the_old_history_is_kept_but_not_asked(box):
    box.points(GROUPS, code=[100.0 + i for i in range(10)])
    box.run(centers="1;11;100", as_of=day(0))
    box.sql("UPDATE {points} SET a = 11 WHERE id = 0")
    box.db.refresh("points", as_of=day(1))
    old = box.read(HISTORY)
    box.run(centers="1;11;100", key="code", replace=True, as_of=day(2))
    assert box.read(f"{HISTORY}_to_2") == old == [(0, 1, 2, 2, day(1))]
    taken = snapshot(box, key="code")
    box.sql("UPDATE {points} SET a = 0 WHERE id = 0")
    box.db.refresh("points", as_of=day(3))
    assert box.read(HISTORY, "code, from_cluster_id, to_cluster_id") == [(100, 2, 1)]
    assert members(box, day(2)) == taken
    with pytest.raises(InputError, match="begins on 2024-03-03.*key"):
        members(box, day(1))


def test_without_a_unique_key_there_is_no_answer(box, way):
    begin(box)
    nights = Nights(box, way)
    box.sql("INSERT INTO {points} VALUES (1, 2)")
    nights.refresh(force=True, as_of=day(1))
    with pytest.raises(InputError, match="no unique key"):
        members(box, day(1))
    reload(box, GROUPS)
    nights.refresh(as_of=day(2))
    assert members(box, day(2)) == snapshot(box)
    with pytest.raises(InputError, match="not unique"):
        moves(box, day(0), day(2))


def test_a_rerun_on_a_double_load_does_not_cut_the_history(box):
    begin(box, key="id")
    box.run(centers="1;11;100", scale="none", key="id")
    box.sql("INSERT INTO {points} VALUES (1, 2)")
    with pytest.raises(GateError, match="was unique"):
        box.run(centers="1;11;100", scale="none", key="id")


@pytest.mark.parametrize("damage", ["DELETE FROM {%s}", "DROP TABLE {%s}"])
def test_a_damaged_history_gives_no_wrong_answer(box, damage):
    begin(box)
    reload(box, [11, *GROUPS[1:]])
    box.db.refresh("points", as_of=day(1))
    box.sql(damage % HISTORY)
    for _ in ("at once", "after another night"):
        for ask in (lambda: members(box, day(0)), lambda: moves(box, day(0), day(1))):
            with pytest.raises(InputError, match="--force" if "DELETE" in damage else "begins on"):
                ask()
        box.db.refresh("points", as_of=day(2))
    assert members(box, day(1)) == snapshot(box)
    if "DELETE" in damage:
        assert members(box, day(0), force=True) == snapshot(box)


def test_keys_named_like_the_columns_of_the_history(box, way):
    columns = {"version": "INTEGER", "key1": "VARCHAR(9)", "kind": "FLOAT"}
    box.create("points", columns, [(i // 2, f"n'{i % 2}", float(a)) for i, a in enumerate(GROUPS)])
    box.run(cols="kind", centers="1;11;100", key="version,key1", as_of=day(0))
    before, nights = snapshot(box, key="version, key1"), Nights(box, way)
    box.sql("UPDATE {points} SET kind = 11 WHERE kind = 0")
    nights.refresh(frozen=True, as_of=day(1))
    assert box.columns(HISTORY)[:2] == ["source_version", "key1"]
    assert box.read(HISTORY) == [(0, "n'0", 1, 2, 2, day(1))]
    assert sorted(members(box, day(0))) == sorted(before)


def test_the_longest_name_of_a_model_has_a_history(box):
    name = "m" * (box.dialect.max_name_bytes - len("_centroids"))
    begin(box, model=name)
    reload(box, [11, *GROUPS[1:]])
    history = box.db.refresh(name, as_of=day(1)).tables["history"].rpartition(".")[2]
    assert history.endswith("_cluster_history") and len(box.read(history)) == 1
    assert box.db.moves(name, day(0)).moves[0].rows == 1


def test_drop_says_that_it_removes_a_history(box):
    begin(box)
    box.db.refresh("points")
    said = "its history of 2 versions since 2024-03-01"
    assert said in box.cli("drop", "points", input="n\n", code=2).stderr
    assert HISTORY in box.tables()
    assert said in box.cli("drop", "points", "--yes").stdout
    assert HISTORY not in box.tables() and box.read("kmeans_versions") == []
