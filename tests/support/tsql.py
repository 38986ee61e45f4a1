"""Checking T-SQL without a server: Microsoft's ScriptDom parser, then the rules that it misses."""

import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from tests.support.needs import need
from tests.support.tsql_rules import broken_rules


def check(batches):
    """Fail unless SQL Server 2017 would compile each text. It does not look inside strings."""
    found = faults(batches)
    assert not found, "\n\n".join(f"{fault}\n{sql[:3000]}" for sql, fault in found[:3])


def faults(batches):
    """Each fault with its text. Texts that differ only in floats and long numbers are checked once."""
    shapes = {
        re.sub(r"-?\d[\d.]*e[-+]?\d+|\b\d{5,}|kmeans_tmp_\w+", "", sql): sql for sql in batches
    }
    texts = list(shapes.values())
    assert texts, "there is nothing to check"
    unparsed = _syntax_errors(texts)
    rest = (sql for sql in texts if sql not in unparsed)
    return [*unparsed.items(), *((sql, rule) for sql in rest for rule in broken_rules(sql))]


def _syntax_errors(texts):
    program = shutil.which("maxdop", path=sysconfig.get_path("scripts"))
    command = [need(program, "the package maxdop"), "--check", "--parser-version", "2017"]
    with tempfile.TemporaryDirectory() as folder:
        for number, sql in enumerate(texts):
            Path(folder, f"{number}.sql").write_text(sql, "utf-8")
        done = subprocess.run([*command, folder], capture_output=True, encoding="utf-8")
    # It also exits 1 for a file that it would lay out differently.
    assert done.returncode in (0, 1), done.stderr
    errors = re.findall(r"(\d+)\.sql: could not be parsed[^.]*\. (.*)", done.stderr + done.stdout)
    return {texts[int(number)]: message for number, message in errors}
