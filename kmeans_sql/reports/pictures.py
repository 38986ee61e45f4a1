"""Where a picture may be written. Nothing here imports matplotlib, so that a refusal is quick."""

from importlib.util import find_spec
from pathlib import Path

from kmeans_sql import parsing
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import check_destination
from kmeans_sql.parsing import File


def check_picture(path: File) -> Path:
    """The path of `--plot`, once it is known that a picture can be drawn there."""
    return check_output(path, "--plot", (".png", ".svg"))


def check_output(path: File, option: str, suffixes: tuple[str, ...]) -> Path:
    found = parsing.path(path)
    if found.suffix.lower() not in suffixes:
        raise InputError(f"{option} takes a name that ends in {' or '.join(suffixes)}, not {path}.")
    check_destination(found)
    if find_spec("matplotlib") is None:
        raise InputError(
            "Drawing needs matplotlib. In the folder of kmeans-sql's source, run: "
            'pip install ".[plot]"'
        )
    return found
