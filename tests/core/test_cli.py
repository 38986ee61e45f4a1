"""The demo and the command line, as a new user meets them."""

import pytest
from pytest import approx

from kmeans_sql import InputError
from tests.support.sandbox import sizes_of

PERFIL = ["QTD_PEDIDOS", "QTD_GASTA"]


def test_northwind(box):
    result = box.db.demo()
    assert (sizes_of(result), result.sse) == ([58, 28, 3], approx(26.1148048, abs=1e-7))
    result = box.run("PERFIL", PERFIL, 3, scale="none")
    assert (sizes_of(result), result.sse) == ([60, 26, 3], approx(3570891240.70, abs=0.01))
    rows = box.read("PERFIL_CLUSTERS", "CustomerID, cluster_label")
    assert [code for code, label in rows if label == "Ouro"] == ["ERNSH", "QUICK", "SAVEA"]
    assert sizes_of(box.db.demo()) == [58, 28, 3]


def test_the_demo_overwrites_no_table(box):
    box.create("perfil", {"mine": "INTEGER"}, [(42,)])
    with pytest.raises(InputError, match="did not make"):
        box.db.demo()
    assert box.read("perfil") == [(42,)]


@pytest.mark.engines(
    "duckdb", "postgresql", reason="it repeats commands whose output is the same on every engine"
)
def test_text_json_and_exit_codes(box):
    done = box.cli("demo")
    assert all(
        word in done.stdout.lower() for word in ("ouro", "customerid", "zscore", "perfil_clusters")
    )
    assert done.stderr == ""
    run = ["run", "--table", box.ref("PERFIL"), "--cols", ",".join(PERFIL)]
    printed = box.json(*run, "--k", 3)
    assert {name: printed[name] for name in ("rows", "skipped_rows", "k", "converged")} == {
        "rows": 89,
        "skipped_rows": 0,
        "k": 3,
        "converged": True,
    }
    assert list(printed["clusters"][0]["center"].values()) == approx(
        [6.103448275862069, 5549.942068965517], rel=1e-14
    )
    assert " ms" in box.cli(*run, "--k", 3, "--echo", "--no-write").stderr
    assert "Warning" in box.cli(*run, "--centers", "1,1;2,2", "--max-iter", 1).stderr
    assert box.cli(*run, "--k", 90, code=2).stderr.count("\n") == 1


@pytest.mark.engines("duckdb")
def test_labels_on_northwinds_recency_need_an_order(box):
    box.db.demo()
    query = "SELECT CustomerID, DATE '1998-05-06' - max(OrderDate) AS recency, any_value(QTD_PEDIDOS) AS n, any_value(QTD_GASTA) AS spend FROM PERFIL JOIN northwind_orders USING (CustomerID) GROUP BY CustomerID"
    options = {
        "query": query,
        "cols": "recency,n,spend",
        "k": 3,
        "model": "rfm",
        "labels": "Bronze,Prata,Ouro",
    }
    with pytest.raises(InputError, match="--order-by"):
        box.db.run(**options)
    bronze, *_ = box.db.run(**options, order_by="spend").clusters
    assert bronze.center["recency"] > 100


@pytest.mark.slow
@pytest.mark.full_search
@pytest.mark.engines("duckdb")
@pytest.mark.parametrize("seed", range(5))
def test_any_seed_finds_northwinds_best_clusters(box, seed):
    box.db.demo()
    for k, best in {2: 73.8429204, 5: 9.9755355, 8: 4.7033824}.items():
        assert box.run("PERFIL", PERFIL, k, seed=seed, no_write=True).sse < 1.001 * best
