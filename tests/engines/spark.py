"""Spark: a new schema for each test, at KMEANS_SQL_TEST_SPARK_URL or a local Connect server."""

import os
import re
from contextlib import contextmanager, nullcontext

from tests.spark.servers import connect_server
from tests.support.sandbox import Sandbox

BY_DEFAULT = False
EXAMPLES = 2

# The bookkeeping tables are views, so a dump cannot fill them, and no table's name can be odd.
CANNOT_APPLY = ["a_dump_loads", "migrated_equals_freshly", "test_rfm.py::test_odd_names"]
# A run takes seconds. These need dozens, or test arithmetic that is done in the driver.
TOO_SLOW = [
    r"test_choice.py::test_(?!every_method|auto_stores)",
    r"test_scores.py::test_(each_k|scores_with_dup|weights_|the_gap|a_large_table)",
    r"test_starts.py::test_(random_draws|plus_plus|restarts|the_seed|a_start_does_not|.*many_rows)",
    r"test_geometry.py::test_(few_candidates|an_outlier|tolerance_stops|a_fold_does_not)",
    r"test_lloyd.py::test_(the_default_start|row_order)",
    r"test_refresh.py::test_(?!it_is_lloyd|moves_list|odd_names|a_query|the_users_own|an_unknown)",
    r"test_gates.py::test_(?!a_refused_refresh|a_changed_table|a_wider_type)",
    r"test_predict.py::test_(?!every_way|new_rows|the_output_never|a_view_of|a_numeric_category)",
    r"test_models.py::test_(bad_labels|drop_asks)",
    r"test_job.py::test_(a_found_k|it_goes_on)",
    r"test_rfm.py::test_(?!segments|recency|an_expression|text_that|refusals)",
    r"test_report.py::test_(?!scores_of)",
    r"test_pictures.py::test_(?!every_row|a_bad_path)",
]
# Not yet shown to pass on Spark. Run one, and take it off this list.
UNPROVEN = [
    "test_a_cycle_is_noticed",
    "test_a_fold_is_given_up_where_a_mean_would_leave_its_cluster",
    "test_an_empty_cluster_moves_to_the_farthest_row",
    "test_cosine_ignores_length_and_labels_a_row_of_zeros",
    "test_cosine_refuses_the_median",
    "test_extreme_magnitudes",
    "test_folds_of_any_margin_are_exact",
    "test_fractional_weights_split_a_median_evenly",
    "test_ties_and_weights",
    "test_too_few_points",
    "test_the_next_run_settles_a_kill_around_the_commit.*-before",
    "test_rfm.py::test_refusals",
    "test_a_file_gives_the_clusters_of_its_table",
    "test_too_many_rows_for_excel_publish_nothing",
    "test_as_many_clusters_as_distinct_points_and_no_more",
    "test_first_is_plain_lloyd_from_the_first_rows",
    "test_first_without_a_key_goes_by_the_values",
    "test_starts_serve_every_geometry",
]
_first_cases = {}


def excludes(nodeid):
    """Also, outside the core and Spark's own tests, every case of a test but its first."""
    if any(re.search(pattern, nodeid) for pattern in CANNOT_APPLY + TOO_SLOW + UNPROVEN):
        return True
    first = _first_cases.setdefault(nodeid.partition("[")[0], nodeid)
    return nodeid != first and not nodeid.startswith(("tests/core/", "tests/spark/"))


def server():
    url = os.environ.get("KMEANS_SQL_TEST_SPARK_URL")
    return nullcontext(url) if url else connect_server()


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
