"""Each customer's segment. Every run keeps the labels, and adds to the history of moves."""

import kmeans_sql


def model(dbt, session):
    customers = dbt.ref("customers").sql_query()
    db = kmeans_sql.connect(session)
    result = db.run(query=customers, cols="*", k=2, labels=["Casual", "Regular"], model="shoppers")
    return result.to_arrow()
