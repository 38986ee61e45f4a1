"""Cluster a pandas DataFrame through a DuckDB connection, and get a DataFrame back."""

import duckdb
import pandas as pd

import kmeans_sql

shoppers = pd.DataFrame(
    {
        "name": ["Ana", "Bruno", "Carla", "Davi", "Elisa", "Fabio"],
        "visits": [2, 3, 1, 24, 30, 27],
        "spend": [40.0, 65.5, 12.0, 910.0, 1200.0, 1045.5],
    }
)

connection = duckdb.connect()
connection.register("shoppers", shoppers)

with kmeans_sql.connect(connection) as db:
    db.run("shoppers", ["visits", "spend"], k=2, key="name", labels=["Casual", "Regular"])

clusters = connection.sql("SELECT name, cluster_label FROM shoppers_clusters").df()
print(shoppers.merge(clusters, on="name").to_string(index=False))
