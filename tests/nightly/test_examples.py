import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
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


def write_orders(path):
    """A year of 2,400 households, who shop and spend at rates of their own. Some stop early."""
    random = np.random.default_rng(0)
    visits = random.lognormal(3.3, 0.9, 2400).astype(int) + 1
    household = np.repeat(np.arange(2400), visits)
    days = np.where(random.random(2400) < 0.2, random.uniform(30, 365, 2400), 365)[household]
    orders = pd.DataFrame(
        {
            "household_id": household,
            "basket_id": np.arange(len(household)),
            "sales_value": random.lognormal(random.normal(3, 0.6, 2400)[household], 0.5),
            "transaction_timestamp": pd.Timestamp("2017-01-01")
            + pd.to_timedelta(random.uniform(0, days), "D"),
        }
    )
    duckdb.from_df(orders).to_parquet(str(path))


@pytest.mark.full_search
@pytest.mark.slow
@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(("k", "excess"), [(3, 1), (8, 5)])
def test_a_year_of_orders_is_published_and_its_bad_loads_are_not(engine_name, tmp_path, k, excess):
    write_orders(tmp_path / "orders.parquet")
    command = [EXAMPLE.parent / "year_of_orders.py", str(k), tmp_path / "orders.parquet"]
    printed = subprocess.check_output([sys.executable, *command], text=True)
    excesses = [float(found) for found in re.findall(r"(?m)(\S+)%$", printed)]
    assert len(excesses) == 11
    assert max(excesses) < excess
    assert printed.count("exit 4") == 3
