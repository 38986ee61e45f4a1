"""Spark's servers on loopback, each a process started from the pyspark package.

`python -m tests.spark.servers COMMAND` runs a command with one Connect server for all its workers.
"""

import importlib.util
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from tests.support.needs import need
from tests.support.servers import free_port, wait_until

LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}


def spark_home():
    need(shutil.which("java") or os.environ.get("JAVA_HOME"), "Java 17 or later")
    return Path(need(importlib.util.find_spec("pyspark"), "the extra spark").origin).parent


@contextmanager
def daemon(name, port, *arguments):
    """Run one of Spark's main classes until the block ends, once it listens on the port."""
    home = spark_home()
    environment = {
        **os.environ,
        **LOOPBACK,
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    command = [home / "bin" / "spark-class", f"org.apache.spark.{name}", *map(str, arguments)]
    with tempfile.TemporaryDirectory(prefix="kmeans-sql-") as folder:
        log = Path(folder) / "log"
        with (
            log.open("w") as file,
            subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file) as jvm,
        ):

            def listens():
                assert jvm.poll() is None, log.read_text()
                with socket.socket() as client:
                    return client.connect_ex(("127.0.0.1", port)) == 0

            try:
                wait_until(listens, 180)
                yield Path(folder)
            finally:
                jvm.terminate()


@contextmanager
def connect_server():
    """Yield the URL of a Spark Connect server whose catalog is in memory."""
    port = free_port()
    settings = {
        "spark.master": "local[2]",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.log.level": "OFF",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.sql.catalogImplementation": "in-memory",
        # Most of a test's code runs once, so only the very hottest repays optimising.
        "spark.driver.extraJavaOptions": "-XX:Tier4InvocationThreshold=30000 "
        "-XX:Tier4MinInvocationThreshold=4000 -XX:Tier4CompileThreshold=80000 "
        "-XX:Tier4BackEdgeThreshold=200000 -Xms3g -XX:+UseParallelGC -XX:ReservedCodeCacheSize=512m",
    }
    options = [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    with daemon("deploy.SparkSubmit", port, *options, "--class", server, "spark-internal"):
        yield f"sc://127.0.0.1:{port}"


def shared_server():
    """The server at KMEANS_SQL_TEST_SPARK_URL, else a new one."""
    url = os.environ.get("KMEANS_SQL_TEST_SPARK_URL")
    return nullcontext(url) if url else connect_server()


@contextmanager
def standalone(workers):
    """Yield the URL of a master, and the folder of each of its one-core workers."""
    port = free_port()
    url = f"spark://127.0.0.1:{port}"

    def address(port):
        return port, "--host", "127.0.0.1", "--port", port, "--webui-port", 0

    with ExitStack() as stack:
        stack.enter_context(daemon("deploy.master.Master", *address(port)))
        size = ("--cores", 1, "--memory", "1g", "--work-dir", "work")
        worker = "deploy.worker.Worker"
        folders = [
            stack.enter_context(daemon(worker, *address(free_port()), *size, url))
            for _ in range(workers)
        ]
        yield url, folders


if __name__ == "__main__":
    with shared_server() as url:
        sys.exit(
            subprocess.call(sys.argv[1:], env={**os.environ, "KMEANS_SQL_TEST_SPARK_URL": url})
        )
