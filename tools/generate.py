"""Writes the files that are generated and committed: `make generate`.

They are the scripts in sql/ and migrations/, and the typed keywords of the Python methods.
"""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from kmeans_sql.backends.bookkeeping import change_sql
from kmeans_sql.options import CHOOSE_K_GROUPS, OPTIONS, POLICIES, Definition, FileOptions
from kmeans_sql.procedures.classic import classic_installer
from kmeans_sql.procedures.script import DIALECTS, Place
from kmeans_sql.store.migrations import MIGRATIONS, changes_to

KEYWORDS = '''"""The keywords of `Database`'s methods, for editors and type checkers.

Generated from options.py by `make generate`. Declare an option there, not here.
"""

from collections.abc import Mapping, Sequence
from typing import TypedDict

#: A list, or the text of the command line.
Names = str | Sequence[str]
Points = str | Sequence[Sequence[float | str]]
Rankings = Names | Mapping[str, Names]
Weights = Names | Mapping[str, float]
'''
#: What a caller may pass for these options, and for any other that is read as the same type.
ACCEPTS = {
    "cols": "Names",
    "centers": "Points",
    "ordinal": "Rankings",
    "col_weight": "Weights",
    "k": "int | str",
    "max_drift": "float | str",
    "history_days": "int | str",
}


def scripts() -> Iterator[tuple[str, str]]:
    for name, dialect in DIALECTS.items():
        place = Place(dialect)
        installer = classic_installer(place)
        yield f"sql/{name}/install.sql", f"{installer}\n"
        yield f"sql/{name}/uninstall.sql", f"{place.uninstaller(installer.names)}\n"
        for version, (migration, _) in enumerate(MIGRATIONS, 1):
            body = "\n\n".join(f"{change_sql(dialect, change)};" for change in changes_to(version))
            text = dialect.render("procedures/migration", version=version, body=body)
            yield f"migrations/{name}/{migration}.sql", f"{text}\n"


def keywords() -> str:
    types = {field.name: field.type for field in (*fields(Definition), *fields(FileOptions))}
    accepts = {types[name]: accepted for name, accepted in ACCEPTS.items()}
    reading = [field.name for field in fields(FileOptions)]
    fitting = [name for name in OPTIONS if name not in ("table", "cols", "k")]
    choosing = [name for name in fitting if OPTIONS[name].group in CHOOSE_K_GROUPS]
    classes = {
        "ReadingOptions": ("How to read a file", reading),
        "PolicyOptions": ("The gates, and how long the history is kept", POLICIES),
        "ChooseKOptions": ("The options of `choose_k`", [*choosing, *reading]),
        "RunOptions": ("The options of `run` and `explain`", [*fitting, *reading]),
        "RfmOptions": (
            "The options of `rfm`",
            [name for name in ("k", *fitting, *reading) if name not in ("key", "log", "exclude")],
        ),
    }
    lines = [KEYWORDS.rstrip()]
    for title, (purpose, names) in classes.items():
        lines += ["", "", f"class {title}(TypedDict, total=False):", f'    """{purpose}."""', ""]
        for name in names:
            own = types[name].__name__ if isinstance(types[name], type) else str(types[name])
            lines.append(
                f"    {name}: {accepts.get(types[name], own).removesuffix(' | None')} | None"
            )
    return "\n".join(lines) + "\n"


def generated() -> dict[str, str]:
    """The text of each file, by its path."""
    return {**dict(scripts()), "kmeans_sql/keywords.py": keywords()}


if __name__ == "__main__":
    for path, text in generated().items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8", newline="\n")
