"""What every group of commands shares: the connection and the output schema."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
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

    def _within(self, timeout: float | None) -> AbstractContextManager[None]:
        """Put every statement of a block under --timeout."""
        return self.engine.deadline.after(read_timeout(timeout))

    def _controls(self, schema: str | None, **others: Any) -> Controls:
        return Controls(schema or self.schema, **others)


def read_timeout(timeout: float | None) -> float | None:
    return None if timeout is None else float(read_value("timeout", parsing.seconds, timeout))
