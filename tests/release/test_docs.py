"""The manual covers every command and option, and its examples run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from kmeans_sql import Database
from kmeans_sql.cli import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def commands(group=cli, path=()):
    for name, command in group.commands.items():
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


@pytest.mark.parametrize(
    ("path", "command"),
    list(commands()),
    ids=lambda value: "-".join(value) if isinstance(value, tuple) else "",
)
def test_a_command_is_documented_with_all_its_options(path, command):
    assert f"kmeans-sql {' '.join(path)}" in command.help.partition("Example")[2]
    assert f"kmeans-sql {' '.join(path)}" in MANUAL
    flags = [
        parameter.opts[0] for parameter in command.params if isinstance(parameter, click.Option)
    ]
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", MANUAL)] == []
    assert path[0] == "sql" or hasattr(Database, path[0].replace("-", "_"))


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "examples/README.md"],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def examples(page):
    blocks = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text("utf-8"))
    return [
        (kind, code) for kind, code in blocks if kind == "python" or code.startswith("kmeans-sql")
    ]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the examples are written for a POSIX shell")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_run_after_the_demo(page, tmp_path):
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    environment.pop("KMEANS_SQL_URL", None)
    for kind, code in [("sh", "kmeans-sql demo"), *examples(page)]:
        command = ["sh", "-ec", code] if kind == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
