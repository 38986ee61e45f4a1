"""SQL Server, and its dialect: the T-SQL that SQL Server 2017 and Babelfish both accept."""

import re

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.sqlserver.text import ascii_literal, nested, with_ascii_literals


class _TransactSQL(Dialect):
    #: For its templates.
    nested = staticmethod(nested)
    #: The numbers of the errors whose message may quote a value of some row.
    bad_value = (220, 232, 241, 242, 245, 515, 2628, 3623, 8114, 8115, 8134, 8152)
    duplicate = (2601, 2627)

    def text(self, value: str) -> str:
        # In a literal, a backslash before a line break is a continuation, and both are dropped.
        literal = super().text
        first, *rest = map(literal, re.split(r"(?<=\\)(?=[\r\n])", value))
        return f"(CAST({first} AS {self.text_type}) + {' + '.join(rest)})" if rest else first

    # On Windows, sqlcmd reads a file in the current code page, so what is printed is ASCII.

    def printed_query(self, select: str) -> str:
        return with_ascii_literals(select)

    def printed_batch(self, batch: str) -> str:
        if batch.isascii():
            return batch
        text = ascii_literal("'" + batch.replace("'", "''") + "'")
        return f"DECLARE @batch NVARCHAR(MAX) = {text};\nEXEC (@batch);"


TSQL = _TransactSQL(
    "tsql",
    backend="sqlserver",
    float_type="FLOAT",
    text_type="NVARCHAR(MAX)",
    # Two of these fit in the 900 bytes of a primary key.
    name_type="NVARCHAR(200)",
    time_type="DATETIME2(6)",
    quotes=("[", "]"),
    # Babelfish reads 1e0 as a decimal, and casts no BIT to FLOAT.
    float_literal="CAST({} AS FLOAT)",
    float_by_way_of={"bit": "INT"},
    text_literal="N'{}'",
    # SQL Server copies a subquery's expressions into every use, so nested ones multiply until the
    # statement fails with error 8632. It does not copy them across a row limit.
    fence=f" ORDER BY (SELECT NULL) OFFSET 0 ROWS FETCH NEXT {2**63 - 1} ROWS ONLY",
    max_name_bytes=128,
    has_procedures=True,
)
