"""Moving rows in bulk between the local DuckDB and an engine, in a module for each dialect."""

from importlib import import_module

from kmeans_sql.engines.base import Engine
from kmeans_sql.files.transfer.base import Transfer


def transfer_for(engine: Engine) -> Transfer:
    transfer: Transfer = import_module(f"{__name__}.{engine.dialect.name}").TRANSFER(engine)
    return transfer
