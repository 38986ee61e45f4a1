"""Running a script through each engine's own client, which carries on after an error."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import sqlalchemy

from kmeans_sql.errors import KMeansError
from tests.support.needs import need
from tests.support.servers import find_program


def psql(url, script, schema=None):
    libpq = sqlalchemy.make_url(url).set(drivername="postgresql").render_as_string(False)
    options = {"PGOPTIONS": f"-c search_path={schema}"} if schema else {}
    return _run([need(find_program("psql"), "psql"), "-XqAt", libpq], script, **options)


def run_script(box, script):
    """All that the client printed. The sandbox is the default schema, except on SQL Server."""
    if box.name == "postgresql":
        return psql(box.url, script, box.schema)
    if box.name == "duckdb":
        need(find_spec("duckdb_cli"), "the package duckdb-cli")
        box.disconnect()
        return _run([sys.executable, "-m", "duckdb_cli", "-list", "-noheader", box.url], script)
    # As sqlcmd and Management Studio do: one batch at a time.
    printed = []
    for batch in filter(str.strip, re.split(r"(?m)^GO$", script)):
        try:
            printed += ["|".join(map(str, row)) for row in box.db.engine.query(batch)]
        except KMeansError as error:
            printed.append(f"Error: {error}")
    return "\n".join(printed)


def _run(command, script, **variables):
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": os.environ | variables}
    return subprocess.run(command, input=script, encoding="utf-8", **how).stdout
