"""The order of locks and transactions where row versioning is off, which Babelfish cannot show."""

import re

import pytest

from kmeans_sql.errors import InputError


def place(sent, pattern):
    """Where the last statement that matches was sent."""
    return max(i for i, sql in enumerate(sent) if re.search(pattern, sql, re.S))


@pytest.mark.parametrize(
    ("versioned", "snapshot", "level"), [(0, 0, "SERIALIZABLE"), (0, 1, "SNAPSHOT"), (1, 1, None)]
)
@pytest.mark.parametrize("command", ["run", "refresh"])
def test_the_source_is_read_once_before_the_transaction(stage, command, versioned, snapshot, level):
    connection = stage.db.engine.connection
    connection.duck.execute(
        f"UPDATE sys.databases SET is_read_committed_snapshot_on = {versioned}, "
        f"snapshot_isolation_state = {snapshot}"
    )
    stage.fit([1, 2, 8, 9], 2, init="first")
    stage.sql("INSERT INTO {points} VALUES (4, 3)")
    connection.sent.clear()
    stage.db.refresh("points") if command == "refresh" else stage.run(k=2, init="first")
    sent = connection.sent
    reads = [sql for sql in sent if "FROM [dbo].[points] " in sql and "TOP 0" not in sql]
    assert [sql.split("#")[0] for sql in reads] == ["SELECT * INTO "]
    copy = sent.index(reads[0])
    levels = [re.findall("LEVEL ([A-Z ]+)", sent[i]) for i in (copy - 1, copy + 1)]
    assert levels == ([[level], ["READ COMMITTED"]] if level else [[], []])
    assert place(sent[:copy], "^BEGIN") < place(sent[:copy], "^COMMIT")
    steps = [
        "sp_getapplock.*model points",
        "AS cluster.*GROUP BY cluster\\b",
        "^BEGIN",
        r"^DELETE FROM \[dbo\].\[points_clusters\] WITH \(TABLOCKX\)",
        "^COMMIT",
        "sp_releaseapplock.*model points",
    ]
    places = [place(sent, step) for step in steps]
    assert places == sorted(places)


def test_a_failed_fit_leaves_no_table_and_no_lock(stage):
    with pytest.raises(InputError, match="distinct"):
        stage.fit([2, 2, 7], 3)
    connection = stage.db.engine.connection
    assert connection.duck.sql("FROM duckdb_tables() WHERE temporary").fetchall() == []
    text = "\n".join(connection.sent)
    assert text.count("sp_getapplock") == text.count("sp_releaseapplock") > 0


def test_a_rerun_makes_no_permanent_table(stage):
    """Until its commit, that would block everyone's reads of the catalog."""
    stage.fit([1, 2, 8, 9], 2, init="first")
    stage.run(k=2, init="first")
    sent = stage.db.engine.connection.sent
    sent.clear()
    stage.run(k=3, init="first")
    made = re.findall(r"(?<!INSERT) (?:INTO|TABLE) (.)", "\n".join(sent))
    assert set(made) == {"#"}


def test_a_foreign_key_that_the_user_may_not_see_stops_a_rerun(stage):
    stage.fit([1, 2, 8, 9], 2, init="first")
    stage.db.engine.connection.duck.execute("INSERT INTO sys.referenced VALUES ('points_clusters')")
    with pytest.raises(InputError, match="may not see has a foreign key"):
        stage.db.refresh("points")
    assert len(stage.read("points_clusters")) == 4
