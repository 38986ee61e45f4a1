# %% [markdown]
# # Clustering a DataFrame
#
# Run this as a script, or cell by cell in Jupyter (with Jupytext) or VS Code.

# %%
import pandas as pd

import kmeans_sql

shoppers = pd.DataFrame(
    {
        "name": ["Ana", "Bruno", "Carla", "Davi", "Elisa", "Fabio"],
        "visits": [2, 3, 1, 24, 30, 27],
        "spend": [40.0, 65.5, 12.0, 910.0, 1200.0, 1045.5],
    }
)

# %% [markdown]
# A frame needs no database. In a notebook, `result` alone shows as a table.

# %%
result = kmeans_sql.run(shoppers, ["visits", "spend"], k=2, labels=["Casual", "Regular"])
print(result)

# %% [markdown]
# The rows come back in their own order, each with its cluster.

# %%
print(result.to_pandas()[["name", "visits", "spend", "cluster_label"]].to_string(index=False))

# %% [markdown]
# To keep the model, load the frame into a database. This one is in memory.

# %%
db = kmeans_sql.connect(":memory:")
db.load(shoppers, "shoppers")
db.run("shoppers", ["visits", "spend"], k=2, labels=["Casual", "Regular"])
print(db.profile("shoppers", sum="spend"))

# %%
newcomers = pd.DataFrame({"name": ["Gil", "Helena"], "visits": [1, 26], "spend": [30.0, 9000.0]})
print(db.predict("shoppers", table=newcomers).to_pandas())
print(db.outliers("shoppers", 1, table=newcomers))
