-- name: demo
{% if step == "create" %}
CREATE TABLE {{ perfil }} (
    CustomerID VARCHAR(5) NOT NULL,
    QTD_PEDIDOS INTEGER NOT NULL,
    QTD_GASTA DECIMAL(12, 2) NOT NULL{{ sql.primary_key("CustomerID") }}
)
{% else %}
INSERT INTO {{ perfil }} (CustomerID, QTD_PEDIDOS, QTD_GASTA)
SELECT o.CustomerID, COUNT(DISTINCT o.OrderID), SUM(d.UnitPrice * d.Quantity)
FROM {{ orders }} AS o
JOIN {{ lines }} AS d ON d.OrderID = o.OrderID
GROUP BY o.CustomerID
{% endif %}
