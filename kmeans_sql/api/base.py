"""What every group of commands shares: the connection and the output schema."""

from collections.abc import Sequence
from typing import Any

from kmeans_sql import parsing
from kmeans_sql.engines.base import Engine
from kmeans_sql.options import read_value
from kmeans_sql.workflows.controls import Controls

Names = str | Sequence[str]


class Commands:
    def __init__(self, engine: Engine, schema: str | None = None) -> None:
        self.engine = engine
        self.schema = schema

    def _controls(self, schema: str | None, timeout: float | None, **others: Any) -> Controls:
        if timeout is not None:
            timeout = read_value("timeout", parsing.seconds, timeout)
        return Controls(schema or self.schema, timeout=timeout, **others)
