"""The examples, run as a user would run them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.cluster import KMeans

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
pytestmark = [pytest.mark.engines("duckdb"), pytest.mark.usefixtures("engine_name")]


@pytest.fixture
def example(tmp_path):
    def run(name, *arguments):
        environment = {k: v for k, v in os.environ.items() if k != "KMEANS_SQL_URL"}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["sh" if name.endswith(".sh") else sys.executable, EXAMPLES / name, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return run


def test_northwind(example, tmp_path):
    lines = example("northwind.sh")
    assert [line.split()[1:3] for line in lines[1:4]] == [
        ["Bronze", "58"],
        ["Prata", "28"],
        ["Ouro", "3"],
    ]
    assert "Prata" in "".join(lines[4:])
    assert Image.open(tmp_path / "perfil.png").format == "PNG"
    assert "Ouro" in (tmp_path / "perfil.html").read_text("utf-8")


def test_dataframe(example):
    lines = example("dataframe.py")
    first = next(place for place, line in enumerate(lines) if "Ana" in line)
    assert [line.split()[-1] for line in lines[first : first + 6]] == ["Casual"] * 3 + [
        "Regular"
    ] * 3
    assert "Regular is 50% of rows and 96% of spend." in lines
    assert lines[-1].split()[::2] == ["Helena", "spend", "Regular"]


@pytest.mark.slow
def test_dbt(tmp_path):
    dbt = os.environ.get("KMEANS_SQL_TEST_DBT")
    if not dbt:
        pytest.skip("`make test-dbt` runs this")
    shutil.copytree(EXAMPLES / "dbt", tmp_path, dirs_exist_ok=True)
    for _ in range(2):
        subprocess.run([dbt, "run", "--profiles-dir", "."], cwd=tmp_path, check=True)
    with duckdb.connect(tmp_path / "shop.duckdb") as shop:
        regulars = shop.sql("SELECT customer_id FROM segments WHERE cluster_label = 'Regular'")
        assert sorted(regulars.fetchall()) == [(i,) for i in range(3, 301, 3)]
        assert shop.sql("SELECT max(version) FROM kmeans_versions").fetchall() == [(2,)]


def test_recommend(example):
    data = ROOT / "kmeans_sql" / "demo_data"
    orders, lines, products = (
        pd.read_csv(data / f"{n}.csv") for n in ("orders", "order_details", "products")
    )
    sales = orders.merge(lines).merge(products).eval("paid = UnitPrice * Quantity")
    perfil = sales.groupby("CustomerID").agg({"OrderID": "nunique", "paid": "sum"})
    segment = KMeans(3, n_init=50, random_state=0).fit_predict(perfil / perfil.std())
    peers = perfil.index[segment == segment[perfil.index.get_loc("ALFKI")]]
    own = sales.ProductName[sales.CustomerID == "ALFKI"]
    offered = sales[sales.CustomerID.isin(peers) & ~sales.ProductName.isin(own)]
    buyers = offered.groupby("ProductName").CustomerID.nunique()
    assert example("recommend.py") == [
        f"{name}: bought by {count} customers in the segment of ALFKI"
        for name, count in sorted(buyers.items(), key=lambda item: (-item[1], item[0]))[:5]
    ]


def test_reduce_colours(example, tmp_path):
    y, x = np.mgrid[:48, :64]
    photo = np.dstack([4 * x, 5 * y, 128 + 100 * np.sin(x * y / 300)]).astype("uint8")
    Image.fromarray(photo).save(tmp_path / "photo.png")
    example("reduce_colours.py", "photo.png", "reduced.png")
    reduced = np.asarray(Image.open(tmp_path / "reduced.png").convert("RGB"), float)
    assert len(np.unique(reduced.reshape(-1, 3), axis=0)) == 16
    reference = KMeans(16, random_state=0).fit(photo.reshape(-1, 3).astype(float))
    assert ((reduced - photo) ** 2).sum() < 1.03 * reference.inertia_


def test_the_index_names_every_example():
    index = (EXAMPLES / "README.md").read_text("utf-8")
    names = [
        path.name for path in EXAMPLES.iterdir() if path.name not in ("README.md", "__pycache__")
    ]
    assert [name for name in names if name not in index] == []
