"""kmeans-sql beside MLlib's StandardScaler and KMeans in one Spark, table in to table out.

python -m benchmarks.spark [--only ours|mllib] [--commands] [SHAPE:ROWS:COLUMNS:K ...]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import StandardScaler, VectorAssembler
from pyspark.sql import SparkSession

import kmeans_sql
from benchmarks.harness import print_row
from benchmarks.shapes import make

CASES = ["customers:10000000:3:5", "blobs:5000000:8:8"]
WARM_UP = "blobs:200000:3:3"
Method = Callable[[SparkSession, str, Sequence[str], int], float]


def ours(spark: SparkSession, table: str, cols: Sequence[str], k: int) -> float:
    return kmeans_sql.connect(spark).run(table, cols, k).sse


def mllib(spark: SparkSession, table: str, cols: Sequence[str], k: int) -> float:
    """With its defaults, which stop after 20 iterations. It writes no label and no distance."""
    rows = VectorAssembler(inputCols=list(cols), outputCol="raw").transform(spark.table(table))
    scaler = StandardScaler(inputCol="raw", outputCol="features", withMean=True).fit(rows)
    scaled = scaler.transform(rows)
    model = KMeans(k=k, seed=0).fit(scaled)
    model.transform(scaled).select("id", *cols, "prediction").write.saveAsTable(f"{table}_mllib")
    # Its deviation is the sample's, and ours is the population's.
    count = sum(model.summary.clusterSizes)
    return float(model.summary.trainingCost) * count / (count - 1)


def start(folder: Path) -> SparkSession:
    settings = {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.ui.enabled": "false",
        # `work` reads the record of each job and stage.
        "spark.ui.retainedJobs": "100000",
        "spark.ui.retainedStages": "100000",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    return SparkSession.Builder().config(map=settings).getOrCreate()


def load(spark: SparkSession, folder: Path, case: str) -> tuple[str, list[str], int, int]:
    """Register a Parquet table of `id` and floats. Give its name, its columns, its rows and k."""
    shape, *sizes = case.split(":")
    rows, width, k = map(int, sizes)
    table, cols = case.replace(":", "_"), [f"v{i}" for i in range(1, width + 1)]
    path = folder / f"{table}.parquet"
    columns = [np.arange(rows), *np.ascontiguousarray(make(shape, rows, width, k).T)]
    pq.write_table(pa.table(columns, names=["id", *cols]), path, row_group_size=250_000)
    spark.sql(f"CREATE TABLE {table} USING parquet LOCATION '{path}'")
    return table, cols, rows, k


def work(spark: SparkSession, group: str, rows: int) -> tuple[int, int]:
    """From Spark's own metrics: the stages that read every row, and the bytes of task results."""
    context = spark.sparkContext
    tracker, engine = context.statusTracker(), context._jsc.sc()
    engine.listenerBus().waitUntilEmpty()
    jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup(group))
    ids = {stage for job in jobs if job for stage in job.stageIds}
    stages = [engine.statusStore().lastStageAttempt(stage) for stage in ids]
    return sum(s.inputRecords() >= rows for s in stages), sum(s.resultSize() for s in stages)


def commands(spark: SparkSession, table: str, cols: Sequence[str], k: int) -> None:
    """The other commands, on a table that `ours` has clustered."""
    db = kmeans_sql.connect(spark)
    for name, command in {
        "run, again": lambda: db.run(table, cols, k),
        "refresh": lambda: db.refresh(table),
        "predict --table": lambda: db.predict(table, table=table, output=f"{table}_scored"),
        "choose-k --k 2-10": lambda: db.choose_k(table, cols, "2-10"),
        "explain": lambda: db.explain(table, cols, k),
    }.items():
        started = time.perf_counter()
        command()
        print_row("", name, time.perf_counter() - started, "", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--only", choices=["ours", "mllib"])
    parser.add_argument("--commands", action="store_true")
    arguments = parser.parse_args()
    methods: list[Method] = [m for m in (ours, mllib) if arguments.only in (None, m.__name__)]
    with tempfile.TemporaryDirectory() as name, start(Path(name)) as spark:
        print_row("Table", "Method", "Seconds", "SSE", "Full scans", "kB to driver", header=True)
        # The first case is small. It pays for loading classes, and is shown for that reason.
        for case in (WARM_UP, *arguments.cases):
            table, cols, rows, k = load(spark, Path(name), case)
            for method in methods:
                group = f"{method.__name__} {table}"
                spark.sparkContext.setJobGroup(group, group)
                started = time.perf_counter()
                sse = method(spark, table, cols, k)
                seconds = time.perf_counter() - started
                scans, size = work(spark, group, rows)
                print_row(case, method.__name__, seconds, sse, scans, size // 1000)
            if arguments.commands and case != WARM_UP:
                commands(spark, table, cols, k)


if __name__ == "__main__":
    main()
