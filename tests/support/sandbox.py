"""An empty schema or file on one engine, with shorthands for setting up and reading tables."""

import io
import json
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import numpy as np
import pytest

import kmeans_sql
from kmeans_sql.backends.catalog import Table, find_schema, find_table
from kmeans_sql.cli import run_command
from kmeans_sql.cluster.tuning import Tuning


class Sandbox:
    """`db` is the product's connection. `name` is the engine: duckdb, postgresql and so on.

    Tables are made and read with `{name}` in SQL, which becomes a quoted, qualified name.
    """

    def __init__(self, name, url, schema=None):
        self.name, self.url, self.schema = name, url, schema
        self.tuning, self._db = Tuning(), None

    @property
    def db(self):
        if self._db is None:
            self._db = kmeans_sql.connect(self.url, schema=self.schema, create=True)
            self._db.tuning = self.tuning
        return self._db

    @property
    def dialect(self):
        return self.db.engine.dialect

    @property
    def bookkeeping(self):
        return self.db.engine.bookkeeping(self.table("").schema)

    def disconnect(self):
        if self._db is not None:
            self._db.close()
            self._db = None

    def ref(self, table):
        """A table's name as a user would give it to --table."""
        return f"{self.schema}.{table}" if self.schema else table

    def table(self, name):
        return Table(find_schema(self.db.engine, self.schema), name)

    def __getitem__(self, name):
        return self.db.engine.sql(self.table(name))

    def sql(self, statement):
        return self.db.engine.query(statement.format_map(self))

    def create(self, name, columns, rows=()):
        """`columns` maps names to types, in which FLOAT and TEXT stand for the engine's own."""
        own = {"FLOAT": self.dialect.float_type, "TEXT": self.dialect.text_type}
        parts = (f"{self.dialect.quote(c)} {own.get(kind, kind)}" for c, kind in columns.items())
        self.db.engine.query(f"CREATE TABLE {self[name]} ({', '.join(parts)})")
        self.db.engine.insert(self.table(name), list(columns), rows)

    def points(self, values, name="points", **more):
        """A table with a key `id` and float columns a, b, c..., whose names are returned."""
        rows = [list(row) if np.ndim(row) else [row] for row in values]
        width = len(rows[0]) if rows else 1
        cols = list("abcdefgh"[:width]) if width <= 8 else [f"v{i}" for i in range(width)]
        floats = [[None if v is None else float(v) for v in row] for row in rows]
        self.create(
            name,
            {"id": "INTEGER", **dict.fromkeys([*cols, *more], "FLOAT")},
            ([i, *row, *(extra[i] for extra in more.values())] for i, row in enumerate(floats)),
        )
        return cols

    def run(self, table="points", cols=("a",), k=None, **options):
        return self.db.run(self.ref(table), cols, k, **options)

    def fit(self, values, k=None, **options):
        """Cluster these values, unscaled unless `scale` is given."""
        return self.run("points", self.points(values), k, **{"scale": "none", **options})

    def read(self, table, columns="*", order="1"):
        found = self.db.engine.sql(find_table(self.db.engine, self.ref(table)))
        return self.db.engine.query(f"SELECT {columns} FROM {found} ORDER BY {order}")

    def labels(self, table="points_clusters"):
        return [cluster for _, cluster in self.read(table, "id, cluster_id")]

    def columns(self, table):
        found = find_table(self.db.engine, self.ref(table))
        return [column.name for column in self.db.engine.table_columns(found)]

    def tables(self):
        return {table.name for table in self.db.engine.tables(self.table("").schema)}

    def command(self, *arguments):
        """The command line for this database. A DuckDB file is released for it."""
        if self.name == "duckdb":
            self.disconnect()
        schema = ["--schema", self.schema] if self.schema else []
        return [
            sys.executable,
            "-m",
            "kmeans_sql",
            *map(str, arguments),
            "--url",
            self.url,
            *schema,
        ]

    def cli(self, *arguments, code=0, **how):
        """Run a command, in a process of its own if `how` has options for one."""
        command = self.command(*arguments)
        if how:
            done = subprocess.run(command, capture_output=True, text=True, **how)
        else:
            done = in_this_process(command[3:])
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    @contextmanager
    def second(self):
        """Another connection to the same place."""
        other = Sandbox(self.name, self.url, self.schema)
        try:
            yield other
        finally:
            other.disconnect()


def in_this_process(arguments):
    """What a process would give, without the third of a second that it takes to start."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        run_command(arguments)
    return subprocess.CompletedProcess(arguments, ended.value.code, out.getvalue(), err.getvalue())


def centers_of(result):
    return [list(cluster.center.values()) for cluster in result.clusters]


def sizes_of(result):
    return [cluster.size for cluster in result.clusters]
