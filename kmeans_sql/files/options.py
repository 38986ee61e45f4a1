"""How to read a file whose contents do not say."""

from dataclasses import dataclass

from kmeans_sql.errors import InputError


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
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows is {self.skip_rows}. Use 0 or more.")

    def refuse(self, kind: str, *names: str) -> None:
        """Fail if one of the named options is set, as it means nothing for this kind of file."""
        for name in names:
            if getattr(self, name) is not None:
                option = name.replace("_", "-")
                raise InputError(f"--{option} does not apply to {kind} files. Leave it out.")
