"""The examples that are SQL alone."""

from pathlib import Path

import pytest

import kmeans_sql
from tests.procedures.clients import psql, run_script
from tests.support import servers
from tests.support.needs import need

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.not_on("spark", reason="it has no procedures")
def test_northwind(box):
    box.db.demo()
    box.db.install()
    script = (EXAMPLES / "northwind.sql").read_text()
    if box.name == "mssql":
        script = (
            (EXAMPLES / "northwind_tsql.sql")
            .read_text()
            .replace("dbo.Orders", "dbo.northwind_orders")
        )
        script = script.replace("[Order Details]", "northwind_order_details").replace(
            "dbo.", f"{box.schema}."
        )
        script = script.replace(";\n\n", ";\nGO\n")
    best = [
        line.split("|")[0] for line in run_script(box, script).splitlines() if line[:1].isalpha()
    ]
    assert best == ["QUICK", "SAVEA", "ERNSH"]


@pytest.mark.slow
@pytest.mark.engines("postgresql")
def test_pg_cron_runs_the_refresh_and_sees_a_gate_as_a_failure(box):
    need(
        servers.find_program("initdb")
        and box.sql("SELECT FROM pg_available_extensions WHERE name = 'pg_cron'"),
        "pg_cron",
    )
    settings = {"shared_preload_libraries": "pg_cron", "cron.host": "127.0.0.1", "fsync": "off"}
    with servers.postgresql(**settings) as url, kmeans_sql.connect(url) as db:
        query = db.engine.query
        db.demo()
        db.install(model="PERFIL")
        query("CREATE EXTENSION pg_cron")
        assert "ERROR" not in psql(url, (EXAMPLES / "pg_cron.sql").read_text())
        db.run("perfil", "qtd_gasta", 2, model="gated", where="qtd_pedidos > 20", min_rows=3)
        db.install(model="gated")
        query("UPDATE perfil SET qtd_pedidos = 20 WHERE qtd_pedidos = 28")
        query("SELECT cron.schedule('gated', '0 3 * * *', 'CALL gated_refresh()')")
        # The night comes at the next full minute, which is as soon as pg_cron 1.4 can.
        query("UPDATE cron.job SET schedule = '* * * * *'")
        ended = "SELECT status, return_message FROM cron.job_run_details WHERE status IN ('succeeded', 'failed') ORDER BY jobid"
        servers.wait_until(lambda: len(query(ended)) >= 2, 150)
        (perfil, _), (gated, reason) = query(ended)
        assert (perfil, gated) == ("succeeded", "failed") and "--min-rows 3" in reason
        assert [
            (run.command, run.status) for model in ("perfil", "gated") for run in db.runs(model)[:1]
        ] == [("refresh", "succeeded"), ("refresh", "refused")]
        assert query("SELECT COUNT(*) FROM perfil_clusters WHERE qtd_pedidos = 28") == [(0,)]
        assert query("SELECT COUNT(*) FROM gated_clusters") == [(3,)]
