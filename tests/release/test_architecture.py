"""The shape of the code: imports run one way, the map is true, and what is public is described."""

import ast
import importlib
import re
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[2] / "kmeans_sql"
#: A part may import those before it.
ORDER = """
    version errors names parsing options keywords backends data cluster model results store files
    publish history rfm choose_k explain answers reports procedures commands database cli __init__ __main__
""".split()  # noqa: SIM905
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


def test_the_map_lists_the_parts_in_their_order():
    page = (PACKAGE.parent / "CONTRIBUTING.md").read_text("utf-8").partition("## The map")[2]
    cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", page))
    parts = {path.parts[0].removesuffix(".py") for path in SOURCES}
    assert parts == set(ORDER)
    assert re.findall(r"`(\w+)(?:/|\.py)`", cells) == ORDER[-3::-1]


def undocumented(node, owner):
    """The public classes and functions that say nothing, and override nothing that does."""
    latest = {
        child.name: child
        for child in node.body
        if isinstance(child, ast.FunctionDef | ast.ClassDef) and not child.name.startswith("_")
    }
    for name, child in latest.items():
        inherited = any(name in vars(base) for base in getattr(owner, "__mro__", ())[1:])
        if not ast.get_docstring(child) and not inherited:
            yield f"{owner.__name__}.{name}"
        if isinstance(child, ast.ClassDef):
            yield from undocumented(child, getattr(owner, name))


def test_everything_public_has_a_docstring():
    missing = []
    for path, source in SOURCES.items():
        if path.stem != "__main__":
            name = ".".join(("kmeans_sql", *path.with_suffix("").parts)).removesuffix(".__init__")
            missing += undocumented(ast.parse(source), importlib.import_module(name))
    assert missing == []
