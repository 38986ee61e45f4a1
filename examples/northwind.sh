#!/bin/sh
# Northwind's customers as Bronze, Prata and Ouro, by their number of orders and their spend.
set -e

# Loads the orders into kmeans.duckdb and builds PERFIL, with a row for each customer.
kmeans-sql demo > /dev/null

kmeans-sql run --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3 \
    --labels Bronze,Prata,Ouro --plot perfil.png

# Where does a new customer with 12 orders worth 30,000 belong?
kmeans-sql predict PERFIL --values QTD_PEDIDOS=12,QTD_GASTA=30000

kmeans-sql report PERFIL --out perfil.html
