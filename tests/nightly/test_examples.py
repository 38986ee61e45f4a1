import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "nightly"


@pytest.mark.engines("duckdb")
def test_the_crontab_line_runs_the_job_in_a_bare_environment(box, tmp_path):
    box.db.demo()
    folder = shutil.copytree(EXAMPLE, tmp_path / "nightly")
    path = shlex.quote(str(Path(sys.executable).parent))
    (folder / "nightly.env").write_text(f"PATH={path}:$PATH\nKMEANS_SQL_URL='{box.url}'\n")
    line = (folder / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[-1]

    def night():
        box.disconnect()
        command = line.replace("/opt/nightly", shlex.quote(str(folder)))
        bare = {"PATH": os.defpath, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        return subprocess.run(command, shell=True, env=bare, capture_output=True, text=True)

    quiet = night()
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")
    box.sql("DELETE FROM {PERFIL} WHERE QTD_PEDIDOS < 5")
    mailed = night()
    assert (mailed.returncode, "--max-shrink" in mailed.stderr) == (4, True)
    logged = map(json.loads, (folder / "nightly.log").read_text().splitlines())
    assert [entry["status"] for entry in logged] == ["succeeded", "refused"]
