"""A refresh from another session, with other settings, reads what the fit read."""

import pytest

from kmeans_sql import InputError
from tests.nightly.helpers import GROUPS, Nights

pytestmark = pytest.mark.engines(
    "duckdb", "postgresql", "spark", reason="a session has no time zone or search path"
)


def set_zone(box, zone):
    box.sql(f"SET TIME ZONE '{zone}'")


def zone_of(box):
    return box.db.engine.settings()["TimeZone"]


def moments(box, rows):
    zoned = "TIMESTAMP" if box.name == "spark" else "TIMESTAMPTZ"
    values = ", ".join(f"({i}, CAST('{moment}+00:00' AS {zoned}), {v})" for i, moment, v in rows)
    box.sql(
        f"CREATE TABLE {{t}} AS SELECT *, CAST(at_time AS DATE) AS on_day FROM (VALUES {values}) AS v (id, at_time, total)".replace(
            "at_time", "placed"
        )
    )


@pytest.mark.parametrize("column", ["placed", "on_day"])
def test_a_category_of_times_does_not_depend_on_the_session(box, way, column):
    set_zone(box, "UTC")
    moments(box, [(i, f"2024-0{1 + i % 2}-03 01:00:00", 1) for i in range(6)])
    box.run("t", column, 2, categorical=column, init="first")
    nights, printed = Nights(box, way, "t"), box.db.sql_predict("t")
    labels = box.labels("t_clusters")
    set_zone(box, "America/Sao_Paulo")
    if box.name == "postgresql":
        box.sql("SET DateStyle = 'SQL, DMY'")
    assert (nights.refresh().moved_rows, box.labels("t_clusters")) == (0, labels)
    assert zone_of(box) == "America/Sao_Paulo"
    assert [
        c for _, c in box.db.engine.query(f"SELECT id, cluster_id FROM ({printed}) AS p ORDER BY 1")
    ] == labels


def test_rfm_counts_days_in_the_zone_of_the_fit(box, way):
    set_zone(box, "UTC")
    moments(
        box, [(i, f"2024-01-0{1 + i % 2} {1 + 21 * (i % 3 > 0):02}:00:00", 10) for i in range(12)]
    )
    box.db.rfm(box.ref("t"), customer="id", date="placed", amount="total", k=2, init="first")
    nights, before = Nights(box, way, "t_rfm"), box.read("t_rfm_clusters")
    set_zone(box, "Asia/Tokyo")
    assert nights.refresh().moved_rows == 0
    assert (box.read("t_rfm_clusters"), zone_of(box)) == (before, "Asia/Tokyo")


@pytest.mark.parametrize(
    "source",
    [{"query": "select * from points"}, {"where": "id in (select id from points)"}],
    ids=list,
)
def test_a_name_that_now_means_another_table_is_refused(box, way, source):
    home = box.schema or "main"
    search = "USE {}" if box.name == "spark" else "SET search_path = '{}'"
    box.db.schema = home
    box.points(GROUPS)
    box.sql(search.format(home))
    options = {"cols": "a", "k": 3, "model": "m", "init": "first", **source}
    if "where" in source:
        options["table"] = f"{home}.points"
    box.db.run(**options)
    nights = Nights(box, way, "m")
    box.sql(f"CREATE SCHEMA {home}_other")
    try:
        box.sql(f"CREATE TABLE {home}_other.points AS SELECT id, a + 1 AS a FROM {{points}}")
        box.sql(search.format(f"{home}_other"))
        box.schema = home
        nights.fails(f"means {home}_other.points|means another table", force=True, error=InputError)
        with pytest.raises(InputError, match=f"fitted on {home}.points"):
            box.db.run(**options)
        box.sql(search.format(home))
        assert nights.refresh().moved_rows == 0
    finally:
        box.sql(f"DROP SCHEMA {home}_other CASCADE")
