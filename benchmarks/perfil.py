"""The README's command against the same job as a scikit-learn script, as whole processes.

python -m benchmarks.perfil
"""

import kmeans_sql
from benchmarks.harness import database, print_row, process

SCRIPT = """
import sys
import duckdb
import numpy as np
from sklearn.cluster import KMeans

with duckdb.connect(sys.argv[1]) as connection:
    rows = connection.sql("FROM PERFIL").fetchnumpy()
    values = np.column_stack([rows["QTD_PEDIDOS"], rows["QTD_GASTA"]]).astype(float)
    fitted = KMeans(3, random_state=0).fit((values - values.mean(0)) / values.std(0))
    rows["cluster_id"] = fitted.labels_ + 1
    centres = {"x": fitted.cluster_centers_[:, 0].copy(), "y": fitted.cluster_centers_[:, 1].copy()}
    connection.execute("CREATE OR REPLACE TABLE rival_clusters AS FROM rows")
    connection.execute("CREATE OR REPLACE TABLE rival_centroids AS FROM centres")
"""


def main() -> None:
    with database("duckdb") as url:
        with kmeans_sql.connect(url, create=True) as db:
            db.demo()
        run = ["run", "--table", "PERFIL", "--cols", "QTD_PEDIDOS,QTD_GASTA", "--k", "3"]
        mine = process(["-m", "kmeans_sql", *run, "--url", url], 9).seconds
        theirs = process(["-c", SCRIPT, url], 9).seconds
    print_row("Ours, s", "Script, s", "Speed-up", header=True)
    print_row(mine, theirs, theirs / mine)


if __name__ == "__main__":
    main()
