"""Rows cached on the executors, and the settings that suit a statement over few or many rows."""

import math
import re
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

ROWS_PER_PARTITION = 400_000
#: Up to here, compiling a statement takes longer than interpreting it.
FEW_ROWS = 1_000
_ALWAYS = {
    # The JVM never optimises a longer method, so a wide table's code has to be split.
    "spark.sql.codegen.hugeMethodLimit": "8000",
    # Planning time would grow with the square of the number of scores.
    "spark.sql.constraintPropagation.enabled": "false",
    # Merging a wide aggregate with a count gives each of its columns a copy of the whole plan.
    "spark.sql.optimizer.excludedRules": (
        "org.apache.spark.sql.catalyst.optimizer.MergeSubplans,"
        "org.apache.spark.sql.execution.planmerging.MergeSubplans"
    ),
    # Each job would describe its whole plan for the web UI.
    "spark.sql.ui.explainMode": "simple",
}
_INTERPRETED = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


class Workspace:
    """One transaction's cached tables and settings. `close` leaves the session as it was."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._frames: dict[str, DataFrame] = {}
        self._rows: dict[str, int] = {}
        #: The rows of the source, once they have been counted.
        self.source_rows: int | None = None
        #: Settings for every statement, besides those that suit its size.
        self.fixed: dict[str, str] = {}
        self._own: dict[str, str | None] = {}
        self._set: dict[str, str] = {}

    def prepare(self, sql: str, small: bool = False) -> None:
        """Choose the settings for a statement, which may be known to be `small`."""
        settings = _ALWAYS | self.fixed
        rows = self.source_rows
        if sizes := [0] if small else self._sizes(sql):
            # With the sizes known, planning again after each stage would only add jobs.
            settings["spark.sql.adaptive.enabled"] = "false"
            rows = max(sizes)
        if rows is not None:
            settings["spark.sql.shuffle.partitions"] = str(_partitions(rows))
            settings |= _INTERPRETED if math.prod(sizes or [rows]) < FEW_ROWS else {}
        self._apply(settings)

    def _sizes(self, sql: str) -> list[int]:
        """The rows of each table that a statement reads, if all of them are known."""
        names = [] if "`.`" in sql else re.findall(r"kmeans_tmp_\w+", sql)
        return [self._rows[name] for name in names if name in self._rows]

    def keep(self, name: str, select: str) -> int:
        """Cache a query's rows as a temporary view, and count them.

        CACHE TABLE would keep the query's plan, to be compared with every later statement's and
        run again when the source changes. A local checkpoint keeps only the rows.
        """
        self.prepare(select)
        frame = self._frames[name] = self._checkpoint(self._session.sql(select))
        rows = self._rows[name] = int(frame.count())
        frame.coalesce(_partitions(rows)).createTempView(name)
        return rows

    def release(self, name: str) -> None:
        """Drop a cached table and free its memory."""
        frame = self._frames.pop(name)
        self._session.catalog.dropTempView(name)
        # A Connect client has no such call: it tells the server when it lets go of the frame.
        if java := vars(frame).get("_jdf"):
            java.queryExecution().logical().rdd().unpersist(False)

    def close(self) -> None:
        """Release every cached table, and restore the session's settings."""
        for name in list(self._frames):
            self.release(name)
        self._apply({})

    def _checkpoint(self, frame: "DataFrame") -> "DataFrame":
        # Connect hands the result to the thread's active session, which may be another or none.
        active: Any = getattr(self._session, "_active_session", None)
        with ExitStack() as stack:
            if active is not None:
                stack.callback(setattr, active, "session", getattr(active, "session", None))
                active.session = self._session
            return frame.localCheckpoint(eager=False)

    def _apply(self, wanted: dict[str, str]) -> None:
        conf = self._session.conf
        for name in self._set.keys() - wanted.keys():
            if (own := self._own[name]) is None:
                conf.unset(name)
            else:
                conf.set(name, own)
            del self._set[name]
        for name, value in wanted.items() - self._set.items():
            if name not in self._own:
                self._own[name] = conf.get(name, None)
            self._set[name] = value
            conf.set(name, value)


def _partitions(rows: int) -> int:
    return 1 + rows // ROWS_PER_PARTITION
