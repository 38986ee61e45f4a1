"""What every benchmark shares: databases, tables, timing and a printed table."""

import compileall
import importlib
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kmeans_sql


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    value: Any


@contextmanager
def database(engine: str) -> Iterator[str]:
    """The URL of an empty database. KMEANS_SQL_BENCH_POSTGRESQL_URL names a server to use."""
    if engine == "duckdb":
        with tempfile.TemporaryDirectory() as folder:
            yield str(Path(folder) / "bench.duckdb")
        return
    from tests.support.servers import postgresql

    given = os.environ.get("KMEANS_SQL_BENCH_POSTGRESQL_URL")
    with nullcontext(given) if given else postgresql() as server, kmeans_sql.connect(server) as db:
        name = f"bench_{os.urandom(4).hex()}"
        db.engine.query(f"CREATE DATABASE {name}")
        try:
            yield f"{server.rpartition('/')[0]}/{name}"
        finally:
            db.engine.query(f"DROP DATABASE {name} WITH (FORCE)")


def load(
    url: str, table: str, shape: str, rows: int, width: int, k: int, seed: int = 0
) -> list[str]:
    """Make a table of `id` and float columns, whose names are returned. It has no primary key."""
    import numpy as np
    import pyarrow as pa

    from benchmarks.shapes import make
    from benchmarks.transfer import transfer

    cols = [f"v{i}" for i in range(1, width + 1)]
    columns = [np.arange(rows), *np.ascontiguousarray(make(shape, rows, width, k, seed).T)]
    with transfer(url) as target:
        target.store(table, pa.table(columns, names=["id", *cols]))
    settle(url)
    return cols


def settle(url: str) -> None:
    """Finish the work that earlier writes left, so that the next timing does not pay for it."""
    with kmeans_sql.connect(url) as db:
        db.engine.query("VACUUM ANALYZE")
        db.engine.query("CHECKPOINT")


def measure(function: Callable[..., Any], *arguments: Any, preload: Sequence[str] = ()) -> Timing:
    """Time a call in a new process. Imports, with those in `preload`, are not timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, function, arguments, preload).result()


def _timed(
    function: Callable[..., Any], arguments: Sequence[Any], preload: Sequence[str]
) -> Timing:
    for module in preload:
        importlib.import_module(module)
    started = time.perf_counter()
    value = function(*arguments)
    seconds = time.perf_counter() - started
    # Linux only. Unlike getrusage, this does not inherit the parent's peak.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return Timing(seconds, int(status["VmHWM"].split()[0]) / 1024, value)


def process(arguments: Sequence[str], repeats: int) -> Timing:
    """The median time of a whole Python process, with what it printed. Memory is not measured."""
    compileall.compile_dir(Path(kmeans_sql.__file__).parent, quiet=1)
    timings = []
    for _ in range(repeats):
        started = time.perf_counter()
        printed = subprocess.check_output([sys.executable, *arguments], text=True)
        timings.append(Timing(time.perf_counter() - started, math.nan, printed))
    return sorted(timings, key=lambda timing: timing.seconds)[repeats // 2]


def call(url: str, method: str, options: dict[str, Any]) -> Any:
    """Connect, call one method of the Python interface, and close."""
    with kmeans_sql.connect(url) as db:
        return getattr(db, method)(**options)


def ours(url: str, method: str, **options: Any) -> Timing:
    """Time one method of the Python interface, from connecting to closing."""
    driver = "postgresql" if url.startswith("postgresql://") else "duckdb"
    preload = [f"kmeans_sql.backends.{driver}.engine", "kmeans_sql.backends.templates"]
    return measure(call, url, method, options, preload=preload)


def print_row(*cells: object, header: bool = False) -> None:
    """One row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )
    if header:
        print("|" + "---|" * len(cells))
