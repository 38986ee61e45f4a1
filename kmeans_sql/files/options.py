"""How to read a file whose contents do not say."""

from dataclasses import dataclass, fields
from typing import Any, Self

from kmeans_sql import parsing
from kmeans_sql.errors import InputError
from kmeans_sql.options import flag, read_value


@dataclass(frozen=True)
class FileOptions:
    """The reading options. Each one left as None follows from the file; the encoding is UTF-8."""

    encoding: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. Use --decimal . or --decimal ,")

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Remove the reading options from those of a command, and read them."""
        given = {item.name: options.pop(item.name, None) for item in fields(cls)}
        if given["skip_rows"] is not None:
            given["skip_rows"] = read_value("skip_rows", parsing.whole(0, 1e9), given["skip_rows"])
        for name in ("encoding", "sheet"):
            if given[name] is not None:
                given[name] = read_value(name, parsing.text, given[name])
        return cls(**given)

    def require_file(self) -> None:
        """Fail if any option is set, for a command that was given no file."""
        for name, value in vars(self).items():
            if value is not None:
                raise InputError(f"{flag(name)} says how to read --file, which is not given.")

    def refuse(self, kind: str, *names: str) -> None:
        """Fail if one of the named options is set, as it means nothing for this kind of file."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{flag(name)} does not apply to {kind} files. Leave it out.")
