"""Each way to reach Spark. A JVM starts once in a process, so each test has its own."""

import json
import os
import subprocess
import sys
from urllib.parse import urlencode

import pytest
from pytest import approx

import kmeans_sql
from kmeans_sql import BusyError, InputError
from tests.spark.servers import LOOPBACK, spark_home, standalone
from tests.support.servers import free_port

pytestmark = [pytest.mark.engines("spark"), pytest.mark.usefixtures("engine_name")]


def python(folder, *arguments):
    """Run Python in a folder, and read the JSON that it prints."""
    spark_home()
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **LOOPBACK},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_later_command_finds_the_local_warehouse(tmp_path):
    def command(*arguments):
        return python(tmp_path, "-m", "kmeans_sql", *arguments, "--url", "spark:local", "--json")

    assert command("demo")["sse"] == approx(26.1148, abs=1e-4)
    refreshed = command("refresh", "PERFIL")
    assert [cluster["size"] for cluster in refreshed["clusters"]] == [58, 28, 3]
    assert refreshed["moved_rows"] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["kmeans.spark"]


ON_A_CLUSTER = """
import json, sys, kmeans_sql

with kmeans_sql.connect(sys.argv[1]) as db:
    db.engine.query("CREATE TABLE t AS SELECT id, id % 10 + id % 2 * 100 AS a FROM range(0, 40000, 1, 8)")
    print(json.dumps([c.center["a"] for c in db.run("t", "a", 2).clusters]))
"""


def test_a_standalone_master_with_two_workers(tmp_path):
    settings = {
        "folder": tmp_path,
        "spark.driver.host": "127.0.0.1",
        "spark.executor.memory": "800m",
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with standalone(workers=2) as (url, folders):
        centers = python(tmp_path, "-c", ON_A_CLUSTER, f"{url}?{urlencode(settings)}")
        logs = ["".join(log.read_text() for log in f.glob("work/*/*/stderr")) for f in folders]
    assert centers == approx([4, 105])
    assert ["Finished task" in log for log in logs] == [True, True]


WITH_A_LENT_SESSION = """
import json, kmeans_sql
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
spark.conf.set("spark.sql.shuffle.partitions", "7")
spark.range(40000).selectExpr("id", "id / 40000 + id % 2 * 100 AS a").createTempView("frame")
settings, partitions = spark.sql("SET").collect(), []
with kmeans_sql.connect(spark) as db:
    def watch(message):
        views = [row[1] for row in spark.sql("SHOW VIEWS LIKE 'kmeans_tmp*'").collect()]
        partitions.extend(spark.table(view).rdd.getNumPartitions() for view in views)
    db.engine.progress = watch
    db.run("frame", "a", 2)
print(json.dumps({
    "rows": spark.table("frame_clusters").count(),
    "partitions": sorted(set(partitions)),
    "cached": spark.sparkContext._jsc.getPersistentRDDs().size(),
    "temporary": [row[1] for row in spark.sql("SHOW VIEWS").collect() if row[2]],
    "settings": [row for row in spark.sql("SET").collect() if row not in settings],
    "tags": list(spark.getTags()),
}))
"""


def test_a_lent_session_is_left_as_it_was(tmp_path):
    assert python(tmp_path, "-c", WITH_A_LENT_SESSION) == {
        "rows": 40000,
        "partitions": [1],
        "cached": 0,
        "temporary": ["frame"],
        "settings": [],
        "tags": [],
    }


@pytest.mark.parametrize("url", ["spark://127.0.0.1:{}", "sc://127.0.0.1:{}/;token=hunter2"])
def test_no_server_is_a_reason_to_try_later(url):
    spark_home()
    with pytest.raises(BusyError, match="Cannot connect") as caught:
        kmeans_sql.connect(url.format(free_port())).models()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url", ["spark:locl", "spark:local?foldr=x", "spark://127.0.0.1", "sc://me:hunter2@127.0.0.1"]
)
def test_a_wrong_url_is_refused(url):
    spark_home()
    with pytest.raises(InputError, match="Cannot read the URL") as caught:
        kmeans_sql.connect(url)
    assert "hunter2" not in str(caught.value)
