"""`file=` in place of `table=`, for the commands that read rows."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from kmeans_sql.api.base import Commands
from kmeans_sql.errors import InputError
from kmeans_sql.files.options import FileOptions
from kmeans_sql.options import read_options

Method = TypeVar("Method", bound=Callable[..., Any])


def takes_file(method: Method) -> Method:
    """Let a method with the parameters `table` and `**options` take `file` in place of `table`.

    The method then runs on a database in memory and writes no table. What there is to say about
    the file is added to the `warnings` of the dataclass that it returns.
    """

    @functools.wraps(method)
    def wrapper(self: Commands, *values: Any, file: Any = None, **options: Any) -> Any:
        reading = FileOptions.take(options)
        if file is None:
            reading.require_file()
            return method(self, *values, **options)
        from kmeans_sql.files.source import open_file

        parameters = list(inspect.signature(method).parameters)[1:]
        options |= dict(zip(parameters, values, strict=False))
        if options.get("table") or options.get("query"):
            raise InputError("Name the rows with only one of --file, --table and --query.")
        export = options.get("export")
        if "no_write" in parameters:
            options["no_write"] = True
        if export is not None and "cols" in parameters:
            options["keep"] = "*"
        with open_file(file, reading, self.engine, _numeric(options), export) as opened:
            local = copy.copy(self)
            local.engine, local.schema = opened.engine, None
            return _noted(method(local, **options | {"table": opened.table}), opened.contents.notes)

    return cast(Method, wrapper)


def _numeric(options: Mapping[str, Any]) -> list[str]:
    """The columns that a fit will compute with."""
    given = read_options({n: options.get(n) for n in ("cols", "weight", "categorical", "ordinal")})
    labels = {name.lower() for name in (*given.get("categorical", ()), *given.get("ordinal", ()))}
    used = (*given.get("cols", ()), given.get("weight"), options.get("amount"))
    return [name for name in used if isinstance(name, str) and name.lower() not in labels]


def _noted(answer: Any, notes: tuple[str, ...]) -> Any:
    if hasattr(answer, "result"):
        return dataclasses.replace(answer, result=_noted(answer.result, notes))
    return dataclasses.replace(answer, warnings=(*notes, *answer.warnings)) if notes else answer
