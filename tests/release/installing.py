"""Installing as a stranger, with no extras and outside the checkout: `make test-wheel`."""

import json
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package(wheel):
    tracked = subprocess.check_output(
        ["git", "ls-files", "kmeans_sql"], cwd=ROOT, text=True
    ).split()
    assert "kmeans_sql/py.typed" in tracked
    assert set(tracked) <= set(zipfile.ZipFile(wheel).namelist())


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_bare_install_works(origin, wheel, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / "bin"
    subprocess.run(
        [scripts / "pip", "install", "-q", wheel if origin == "wheel" else f"git+{ROOT.as_uri()}"],
        check=True,
    )

    def call(*arguments, code=0, **env):
        done = subprocess.run(
            [scripts / "kmeans-sql", *arguments],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    run = ["run", "--table", "PERFIL", "--cols", "QTD_PEDIDOS,QTD_GASTA", "--k", "3"]
    assert "Ouro" in call("demo")
    assert [cluster["size"] for cluster in json.loads(call(*run, "--json"))["clusters"]] == [
        58,
        28,
        3,
    ]
    assert "st_kmeans" in call("install").lower()
    assert "kmeans-sql, version" in call("--version")
    assert "choose-k" in call(
        _KMEANS_SQL_COMPLETE="bash_complete", COMP_WORDS="kmeans-sql ch", COMP_CWORD="1"
    )
    assert (
        "pip install" in (message := call(*run, "--plot", "p.png", code=2)) and "[plot]" in message
    )
    assert (
        "pip install" in (message := call("demo", "--url", "spark:local", code=2))
        and "[spark]" in message
    )
