"""`python -m kmeans_sql.procedures` writes the folders sql/ and migrations/ of the repository."""

from collections.abc import Iterator
from pathlib import Path

from kmeans_sql.procedures.classic import classic_installer
from kmeans_sql.procedures.script import DIALECTS, Place
from kmeans_sql.results.migrations import migrations


def generated() -> Iterator[tuple[str, str]]:
    """The path and the text of each file."""
    for name, dialect in DIALECTS.items():
        place = Place(dialect)
        installer = classic_installer(place)
        yield f"sql/{name}/install.sql", f"{installer}\n"
        yield f"sql/{name}/uninstall.sql", f"{place.uninstaller(installer.names)}\n"
        for version, migration in enumerate(migrations(), 1):
            body = dialect.render(f"migrations/{migration}", prefix="")
            text = dialect.render("procedures/migration", version=version, body=body)
            yield f"migrations/{name}/{migration}.sql", f"{text}\n"


if __name__ == "__main__":
    for path, text in generated():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8", newline="\n")
