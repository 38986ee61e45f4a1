"""Read a Parquet file, or a folder of its parts."""

from pathlib import Path

import duckdb

from kmeans_sql.backends.duckdb.local import scan_parquet, scan_parquet_parts
from kmeans_sql.errors import InputError
from kmeans_sql.files.typed_table import Target
from kmeans_sql.names import natural
from kmeans_sql.options import FileOptions

SUFFIXES = (".parquet", ".pq")


def read_parquet(target: Target, path: Path, options: FileOptions) -> None:
    """Create the target from the file or the folder, with the types that it has."""
    scan = _scan_folder(path) if path.is_dir() else scan_parquet(path)
    options.refuse("Parquet", *vars(options))
    try:
        target.connection.execute(f"CREATE TABLE {target.table} AS FROM {scan}")
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.BinderException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot read {path.name} as Parquet. Export it again.\n{cause}") from None


def _scan_folder(folder: Path) -> str:
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{folder} is a Delta or Iceberg table, whose parts include deleted rows. "
            "Export it as Parquet."
        )
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    # Spark keeps unfinished parts and checksums under names that start with _ or a point.
    parts = [
        part
        for part in found
        if part.suffix.lower() in SUFFIXES
        and not any(name.startswith(("_", ".")) for name in part.parts)
    ]
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet file in it. Name one file.")
    parts.sort(key=lambda part: natural(str(part)))
    partitioned = any("=" in str(part.parent) for part in parts)
    return scan_parquet_parts([folder / part for part in parts], partitioned=partitioned)
