"""Imports run one way, and no dialect's name is tested outside its dialect."""

import ast
import re
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "kmeans_sql"
#: A part may import those before it.
ORDER = [
    *(
        "version",
        "passwords",
        "errors",
        "names",
        "parsing",
        "options",
        "sql",
        "engines",
        "data",
        "fit",
        "model",
        "results",
    ),
    *(
        "files",
        "rfm",
        "analysis",
        "reports",
        "procedures",
        "workflows",
        "api",
        "cli",
        "__init__",
        "__main__",
    ),
]
SOURCES = {path.relative_to(PACKAGE): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def imported_parts(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("kmeans_sql"):
            yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]


def test_imports_run_one_way():
    backward = {
        (str(path), part)
        for path, source in SOURCES.items()
        for part in imported_parts(source)
        if ORDER.index(part) > ORDER.index(path.parts[0].removesuffix(".py"))
    }
    assert backward == set()


def test_no_dialect_is_asked_for_its_name():
    templates = {path: path.read_text("utf-8") for path in PACKAGE.rglob("*.sql")}
    asking = [
        str(path)
        for path, text in {**SOURCES, **templates}.items()
        if re.search(r"dialect\.name\s*(==|!=|in|not in) [^a-z]", text)
    ]
    assert asking == []


def test_starting_the_command_imports_no_heavy_library():
    code = "import sys, kmeans_sql.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {
        "duckdb",
        "sqlalchemy",
        "psycopg",
        "jinja2",
        "numpy",
        "matplotlib",
        "openpyxl",
    }.isdisjoint(loaded)
