-- Northwind's customers in three classes, in T-SQL alone.
-- Run it in Microsoft's Northwind sample database, after sql/tsql/install.sql.

SELECT
    o.CustomerID,
    COUNT(DISTINCT o.OrderID) AS order_count,
    SUM(d.UnitPrice * d.Quantity) AS spend
INTO #profile
FROM dbo.Orders AS o
JOIN dbo.[Order Details] AS d ON d.OrderID = o.OrderID
GROUP BY o.CustomerID;

-- The three centres.
CREATE TABLE #classes (x FLOAT, y FLOAT, class INT);
INSERT INTO #classes EXEC dbo.ST_KMEANS '#profile', 'order_count', 'spend', 3, 1;

SELECT x, y, class FROM #classes ORDER BY class;

-- A customer belongs to the nearest centre. These are the best.
SELECT CustomerID, order_count, spend
FROM #profile
WHERE 3 = (SELECT TOP 1 class FROM #classes ORDER BY dbo.DIST(order_count, spend, x, y))
ORDER BY spend DESC;

DROP TABLE #profile, #classes;
