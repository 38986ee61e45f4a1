"""From a URL to a SparkSession: Spark Connect, a standalone cluster, or one in this process."""

import logging
import os
import re
import shutil
import signal
import socket
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote

from kmeans_sql.backends.engine import value_error
from kmeans_sql.errors import BusyError, DatabaseError, InputError, KMeansError, conceal

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LOCAL_FOLDER = "kmeans.spark"
_QUIET = {
    "spark.app.name": "kmeans-sql",
    "spark.ui.enabled": "false",
    "spark.log.level": "OFF",
}
_LOCAL = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
}


@dataclass(frozen=True)
class Link:
    """An open session, and what its URL says about it."""

    session: "SparkSession"
    location: str
    close: Callable[[], None] = lambda: None
    #: Whether no other process can have the catalog open.
    exclusive: bool = False
    secrets: tuple[str, ...] = ()

    def explain(self, failure: Exception) -> KMeansError:
        """Turn the client's failure into one of our errors, without secrets."""
        text = conceal(str(failure), self.secrets)
        coded = re.search(r"\[[A-Z_.]{5,}\] .*", text)
        lines = re.sub(r"^An error occurred while calling .*\n: ", "", text).strip().splitlines()
        message = re.sub(r" SQLSTATE: .*", "", coded[0] if coded else "".join(lines[:1]))
        if re.search("RETRIES_EXCEEDED|UNAVAILABLE|UNAUTHENTICATED|INVALID_HANDLE", text):
            return BusyError(f"Cannot connect to {self.location}. Check the URL and try again.")
        if re.search("Unable to instantiate .*HiveMetaStoreClient", text):
            return BusyError(
                f"Cannot open the catalog of {self.location}: another program has it open, or "
                "its metastore is down. Try again later."
            )
        if re.search("FILE_NOT_EXIST|CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND", text):
            return BusyError(f"Rows were lost or replaced during the run. Try again. {message}")
        if "SQLSTATE: 22" in text:
            return value_error(InputError, message)
        if "SQLSTATE: P0" in text:
            return value_error(DatabaseError, message)
        if re.search("NOT_SUPPORTED_WITH_SERVERLESS|CONFIG_NOT_AVAILABLE", text):
            return InputError(
                f"{message} Serverless compute refuses what a run needs. Use a classic cluster."
            )
        return DatabaseError(message)


def link_to(target: Any) -> Link:
    """Open a URL, or borrow a SparkSession."""
    if not isinstance(target, str):
        if type(target).__name__ != "SparkSession":
            raise InputError(
                f"Cannot connect to a {type(target).__name__}. Pass its SparkSession, and name "
                "a DataFrame with createOrReplaceTempView."
            )
        return Link(target, "the SparkSession")
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            link = _connect(target) if target.startswith("sc://") else _launch(target)
    except ImportError as missing:
        raise InputError(
            f"Spark needs the extra spark ({str(missing).splitlines()[0]}). "
            "In the project's folder, run: pip install '.[spark]'"
        ) from None
    # PySpark would print each error, with the JVM's stack, before raising it.
    logging.getLogger("SQLQueryContextLogger").disabled = True
    return link


def _connect(url: str) -> Link:
    from pyspark.errors import PySparkException
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as RemoteSession

    found = re.fullmatch(r"(sc://[\w.:\[\]-]+)(?:/(;.*)?)?", url)
    try:
        remote: Any = found and RemoteSession(url)
    except (PySparkException, ValueError):
        found = None
    if not found:
        raise InputError("Cannot read the URL. Write sc://host:port or sc://host:port/;name=value.")
    # By default the client retries for ten minutes.
    remote.client.set_retry_policies([DefaultPolicy(max_retries=4)])
    secrets = re.findall(r"(?i);[^=;]*(?:token|password|secret|auth)[^=;]*=([^;]+)", url)
    return Link(remote, found[1], remote.stop, secrets=(*secrets, *map(unquote, secrets)))


def _launch(url: str) -> Link:
    from pyspark import SparkContext

    address, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    local = address == "spark:local"
    cluster = re.fullmatch(r"spark://([\w.-]+):(\d+)/?", address)
    folder = given.pop("folder", LOCAL_FOLDER if local else None)
    if not (local or cluster) or not all(name.startswith("spark.") for name in given):
        raise InputError(
            "Cannot read the URL. Write spark:local or spark://host:port, optionally followed by "
            "?folder=PATH&spark.some.setting=value."
        )
    if SparkContext._active_spark_context is not None:
        raise InputError("This process already runs Spark. Pass its SparkSession to connect().")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise InputError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    if cluster:
        _reach(address, cluster[1], int(cluster[2]))
    settings = {
        **_QUIET,
        **(_LOCAL if local else {"spark.master": address.rstrip("/")}),
        **(_catalog_in(Path(folder).resolve()) if folder else {}),
        **given,
    }
    location = f"{address} ({folder})" if folder else address
    # A second close must not stop a Spark that was started since.
    return Link(_start(settings), location, cache(_stop), exclusive=folder is not None)


def _start(settings: dict[str, Any]) -> "SparkSession":
    """Start a JVM that writes nothing to the terminal, and leave Ctrl-C to the engine."""
    from pyspark.sql import SparkSession

    on_interrupt = signal.getsignal(signal.SIGINT)
    terminal = os.dup(2)
    # Py4J logs a traceback on Ctrl-C.
    logging.getLogger().addFilter(lambda record: "py4j" not in record.pathname)
    with tempfile.TemporaryFile("w+") as log:
        os.dup2(log.fileno(), 2)
        try:
            return SparkSession.Builder().enableHiveSupport().config(map=settings).getOrCreate()
        except Exception as failure:
            log.seek(0)
            causes = re.findall(r"(?:Error|Exception): (.+)", f"{failure}\n{log.read()}")
            _stop()
            raise InputError(f"Cannot start Spark: {causes[0] if causes else failure}") from failure
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
            if signal.getsignal(signal.SIGINT) is not on_interrupt:
                signal.signal(signal.SIGINT, on_interrupt)


def _stop() -> None:
    """Stop the session and its JVM, which would keep the catalog locked."""
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    if session := SparkSession._instantiatedSession:
        session.stop()
    if gateway := SparkContext._gateway:
        SparkContext._gateway = SparkContext._jvm = None
        gateway.shutdown()
        if gateway.proc:
            gateway.proc.communicate()


def _reach(address: str, host: str, port: int) -> None:
    """Fail at once if the master is not there. Spark would wait a minute."""
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as failure:
        raise BusyError(f"Cannot connect to {address}: {failure}") from None


def _catalog_in(folder: Path) -> dict[str, str]:
    """The layout that Spark's own shells use in their working folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as failure:
        raise InputError(f"Cannot use the folder {folder}: {failure.strerror}.") from None
    return {
        "spark.sql.warehouse.dir": str(folder / "spark-warehouse"),
        "spark.hadoop.hive.metastore.uris": "",
        "spark.hadoop.javax.jdo.option.ConnectionURL": (
            f"jdbc:derby:;databaseName={folder / 'metastore_db'};create=true"
        ),
        "spark.driver.defaultJavaOptions": f'"-Dderby.stream.error.file={folder / "derby.log"}"',
    }
