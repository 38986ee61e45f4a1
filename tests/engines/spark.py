"""Spark: a new schema for each test, at KMEANS_SQL_TEST_SPARK_URL or a local Connect server."""

import os
import re
from contextlib import contextmanager

from tests.spark.servers import shared_server
from tests.support.sandbox import Sandbox

BY_DEFAULT = False
EXAMPLES = 2
server = shared_server

#: Patterns of the tests that Spark leaves out, by the reason.
LEFT_OUT = {
    "its bookkeeping tables are views, which cannot be dropped as tables": [
        "migrated_equals_freshly"
    ],
    "its catalog takes no odd name for a table": ["test_rfm.py::test_odd_names"],
    "a run takes seconds, and this needs dozens or tests arithmetic in the driver": [
        r"test_choice.py::test_(?!every_method|auto_stores)",
        r"test_scores.py::test_(each_k|scores_with_dup|weights_|the_gap|a_large_table)",
        r"test_starts.py::test_(random_draws|plus_plus|restarts|the_seed|a_start_does_not|.*many_rows)",
        r"test_geometry.py::test_(few_candidates|an_outlier|tolerance_stops|pruning_does_not)",
        r"test_lloyd.py::test_(the_default_start|row_order)",
        r"test_refresh.py::test_(?!it_is_lloyd|moves_list|odd_names|a_query|the_users_own|an_unknown)",
        r"test_gates.py::test_(?!a_refused_refresh|a_changed_table|a_wider_type)",
        r"test_drift.py::test_(?!a_load_in_the_wrong|a_missing_segment_is_refused\[|descriptions)",
        r"test_predict.py::test_(?!every_way|new_rows|the_output_never|a_view_of|a_numeric_category)",
        r"test_models.py::test_(bad_labels|drop_asks)",
        r"test_job.py::test_(a_found_k|it_goes_on)",
        r"test_rfm.py::test_(?!segments|recency|an_expression|text_that|refusals)",
        r"test_report.py::test_(?!scores_of)",
        r"test_pictures.py::test_(?!every_row|a_bad_path)",
        r"test_history.py::test_(?!the_history_has|a_change_of_k|history_days|after_a_change)",
        r"test_frozen.py::test_(?!a_frozen_night)",
        r"test_versions.py::test_(?!a_rollback_gives|a_model_goes|a_nights_date)",
        r"test_upgrade.py::test_the_first_refresh",
        r"test_profile.py::test_(?!the_figures)",
        r"test_outliers.py::test_(?!a_row_that_has)",
        r"test_frames.py::test_(?!the_rows_of_a_table)",
        r"test_choosing_columns.py::test_(?!a_time_is)",
        r"test_a_year_of_orders",
        r"test_close_clusters_far_from_a_few_other_rows\[spark-(?!1\])",
    ],
}
_first_cases = {}


def left_out(nodeid):
    for reason, patterns in LEFT_OUT.items():
        if any(re.search(pattern, nodeid) for pattern in patterns):
            return reason
    first = _first_cases.setdefault(nodeid.partition("[")[0], nodeid)
    if nodeid != first and not nodeid.startswith(("tests/core/", "tests/spark/")):
        return "a run takes seconds, so outside the core only a test's first case runs"
    return None


class SparkSandbox(Sandbox):
    """Parquet has no UPDATE or DELETE, so a test's own are done by writing the table anew."""

    def create(self, name, columns, rows=()):
        """Dates are given as text, which Spark does not store without this setting."""
        self.sql("SET spark.sql.storeAssignmentPolicy = LEGACY")
        super().create(name, columns, rows)
        self.sql("RESET spark.sql.storeAssignmentPolicy")

    def sql(self, statement):
        change = re.fullmatch(
            r"(?s)(?:DELETE FROM|UPDATE) \{(\w+)\}(?: SET (.*?))?(?: WHERE (.*))?", statement
        )
        if not change:
            return super().sql(statement)
        name, changes, condition = change.groups("")
        matches, engine = f"COALESCE({condition or 'TRUE'}, FALSE)", self.db.engine
        values = dict(re.findall(r"(\w+) = (.*?)(?:, (?=\w+ = )|$)", changes))
        columns = ", ".join(
            f"CAST(IF({matches}, {values[c.name]}, {c.name}) AS {c.type}) AS {c.name}"
            if c.name in values
            else self.dialect.quote(c.name)
            for c in engine.table_columns(self.table(name))
        )
        kept = "TRUE" if changes else f"NOT {matches}"
        rows = f"SELECT {columns} FROM {{{name}}} WHERE {kept}"
        return engine.replace_table(self.table(name), rows.format_map(self))


@contextmanager
def sandbox(url, _):
    box = SparkSandbox("spark", url, f"test_{os.urandom(6).hex()}")
    box.sql(f"CREATE SCHEMA {box.schema}")
    try:
        yield box
    finally:
        box.sql(f"DROP SCHEMA {box.schema} CASCADE")
        box.disconnect()
