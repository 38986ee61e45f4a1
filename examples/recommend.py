"""Recommend what a customer's segment buys and the customer has not.

python examples/recommend.py [CUSTOMER]
"""

import sys

import duckdb

import kmeans_sql

RECOMMEND = """
WITH bought AS (
    SELECT DISTINCT CustomerID, cluster_id, ProductID
    FROM PERFIL_CLUSTERS
    JOIN northwind_orders USING (CustomerID)
    JOIN northwind_order_details USING (OrderID)
)
SELECT ProductName, COUNT(*) AS buyers
FROM bought
JOIN northwind_products USING (ProductID)
WHERE cluster_id = (SELECT cluster_id FROM PERFIL_CLUSTERS WHERE CustomerID = $customer)
    AND ProductID NOT IN (SELECT ProductID FROM bought WHERE CustomerID = $customer)
GROUP BY ProductName
ORDER BY buyers DESC, ProductName
LIMIT 5
"""

customer = sys.argv[1] if len(sys.argv) > 1 else "ALFKI"
connection = duckdb.connect()
with kmeans_sql.connect(connection) as db:
    db.demo()

products = connection.execute(RECOMMEND, {"customer": customer}).fetchall()
if not products:
    sys.exit(f"There is nothing to recommend to {customer}. Try a CustomerID such as ALFKI.")
for product, buyers in products:
    print(f"{product}: bought by {buyers} customers in the segment of {customer}")
