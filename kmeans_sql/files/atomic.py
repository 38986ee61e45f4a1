"""Replace a file all at once."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kmeans_sql.errors import InputError
from kmeans_sql.parsing import File

#: `replacing`, or the like from `postponed`.
Replacing = Callable[[Path], AbstractContextManager[Path]]


def check_destination(path: Path) -> None:
    """Refuse a path that cannot become a file, so that a caller can find out before working."""
    try:
        in_folder = path.parent.is_dir()
        irregular = path.exists() and not path.is_file()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
    if not in_folder:
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if irregular:
        raise InputError(f"Cannot write {path}: it is not a regular file. Choose another name.")


def refuse_overwrite(path: Path, kept: File, what: str) -> None:
    """Refuse to write over `kept`, under any of its names."""
    with suppress(OSError):
        if path.samefile(kept):
            raise InputError(f"{path} is {what}, which is never overwritten. Choose another name.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, in a scratch folder, which takes the place of `path` on success."""
    check_destination(path)
    final = path.resolve()
    try:
        # A rename is atomic only within one file system.
        with TemporaryDirectory(prefix=".kmeans-sql-", dir=final.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Close it if another program has it open, or choose another place."
        ) from None


@contextmanager
def postponed() -> Iterator[Replacing]:
    """Yield a `replacing` whose files take their places only when this block succeeds."""
    with ExitStack() as drafts:
        yield lambda path: nullcontext(drafts.enter_context(replacing(path)))
