"""Names and text in the SQL of the local DuckDB.

Values go in as literals, because binding a parameter makes DuckDB import NumPy and pandas.
"""

from kmeans_sql.sql.dialects.duckdb import DUCKDB

identifier, literal = DUCKDB.quote, DUCKDB.text
