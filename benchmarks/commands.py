"""Every command as a whole process, at several sizes and on awkward sources.

python -m benchmarks.commands ENGINE ROWS [ROWS ...]
"""

import shlex
import sys
import tempfile

import kmeans_sql
from benchmarks.harness import database, load, print_row, process, settle

FIT = "--cols v1,v2,v3 --k 5"
SOURCES = (
    "CREATE VIEW slow AS SELECT id, v1, v2, v3 + length(md5(repeat(id::text, 9))) AS v3 FROM t",
    "CREATE TABLE wide AS SELECT v1, v2, v3, "
    + ", ".join(f"(id % {n})::integer AS c{n}" for n in range(4, 51))
    + " FROM t",
)
#: A name, a statement to run first, and the command line.
STEPS = [
    ("run", None, f"run --table t {FIT}"),
    ("run, again", None, f"run --table t {FIT}"),
    ("run, again, over an index", "CREATE INDEX i ON t_clusters (id)", f"run --table t {FIT}"),
    ("run --no-write", "DROP INDEX i", f"run --table t {FIT} --no-write"),
    ("run on a slow view", None, f"run --table slow {FIT}"),
    ("run on 50 columns with no key", None, f"run --table wide {FIT}"),
    ("run --export, Parquet", None, f"run --table t {FIT} --no-write --export {{}}/t.parquet"),
    ("load, Parquet", None, "load {}/t.parquet --table loaded"),
    ("choose-k --k 2-10", None, "choose-k --table t --cols v1,v2,v3 --k 2-10"),
    ("explain", None, f"explain --table t {FIT}"),
    ("refresh", "UPDATE t SET v1 = v1 * 1.5 WHERE id % 100 = 0", "refresh t"),
    ("predict --values", None, "predict t --values v1=1,v2=2,v3=3"),
    ("predict --table", None, "predict t --table t --output scored"),
    ("predict --soft", None, "predict t --table t --output softly --soft"),
    ("label", None, "label t 1 First"),
    ("report", None, "report t --out {}/t.html"),
    ("drop", None, "drop t --yes"),
]


def time_steps(engine: str, rows: int) -> list[float]:
    times = []
    with database(engine) as url, tempfile.TemporaryDirectory() as folder:
        load(url, "t", "customers", rows, 3, 5, seed=11)
        for index, (_, statement, line) in enumerate(STEPS):
            with kmeans_sql.connect(url) as db:
                for sql in [*SOURCES * (index == 0), *filter(None, [statement])]:
                    db.engine.query(sql)
            settle(url)
            arguments = shlex.split(line.format(folder))
            times.append(process(["-m", "kmeans_sql", *arguments, "--url", url], 1).seconds)
    return times


def main(engine: str, *sizes: str) -> None:
    columns = [time_steps(engine, int(rows)) for rows in sizes]
    print_row("Command", *(f"{int(rows):,} rows" for rows in sizes), header=True)
    for (name, _, _), *times in zip(STEPS, *columns, strict=True):
        print_row(name, *times)


if __name__ == "__main__":
    main(*sys.argv[1:])
