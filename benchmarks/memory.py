"""100M rows of 3 columns on DuckDB under a 2 GB memory limit: `python -m benchmarks.memory`."""

import duckdb

import kmeans_sql
from benchmarks.harness import database, measure, print_row

ROWS = 100_000_000
TABLE = f"""
    CREATE TABLE t AS
    SELECT id, ceil(4 * exp(a + z(id, 2))) AS v1, round(250 * exp(a + z(id, 3)), 2) AS v2,
        round(-90 * ln(u(id, 4))) AS v3
    FROM (SELECT id, z(id, 1) AS a FROM range({ROWS}) AS ids (id))
"""


def run(url: str) -> kmeans_sql.Result:
    with duckdb.connect(url, config={"memory_limit": "2GB"}) as connection:
        connection.execute("SET enable_progress_bar = false")
        return kmeans_sql.connect(connection).run("t", "v1,v2,v3", 5)


def main() -> None:
    with database("duckdb") as url:
        with duckdb.connect(url) as connection:
            connection.execute("""
                SET enable_progress_bar = false;
                CREATE TEMP MACRO u(id, n) AS ((hash(id * 16 + n) >> 12) + 0.5) / 2 ** 52;
                CREATE TEMP MACRO z(id, n) AS
                    0.6 * sqrt(-2 * ln(u(id, n))) * cos(2 * pi() * u(id, n + 8))
            """)
            connection.execute(TABLE)
        timing = measure(run, url)
    print_row("Rows", "Seconds", "Peak MB", "Converged", header=True)
    print_row(f"{timing.value.rows:,}", timing.seconds, timing.peak_mb, timing.value.converged)


if __name__ == "__main__":
    main()
