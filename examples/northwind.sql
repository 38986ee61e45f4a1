-- Northwind's customers in three classes, in SQL alone, on PostgreSQL or DuckDB.
-- It needs sql/<dialect>/install.sql, and the tables of orders that `kmeans-sql demo` loads.

CREATE TEMPORARY VIEW customer_profile AS
SELECT
    o.CustomerID,
    COUNT(DISTINCT o.OrderID) AS order_count,
    SUM(d.UnitPrice * d.Quantity) AS spend
FROM northwind_orders AS o
JOIN northwind_order_details AS d ON d.OrderID = o.OrderID
GROUP BY o.CustomerID;

-- The three centres.
CREATE TEMPORARY TABLE classes AS
SELECT * FROM st_kmeans('customer_profile', 'order_count', 'spend', 3, 1);

SELECT * FROM classes ORDER BY class;

-- A customer belongs to the nearest centre. These are the best.
SELECT CustomerID, order_count, spend
FROM customer_profile
WHERE 3 = (SELECT class FROM classes ORDER BY dist(order_count, spend, x, y) LIMIT 1)
ORDER BY spend DESC;
