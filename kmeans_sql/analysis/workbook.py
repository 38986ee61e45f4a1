"""`explain --export`: a sheet for each iteration, laid out as one would work it by hand."""

from collections.abc import Sequence
from pathlib import Path

from kmeans_sql.analysis.steps import Step
from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import check_destination, refuse_overwrite
from kmeans_sql.files.write_excel import Sheet, write_workbook


def check_workbook(file: str | Path, engine: Engine) -> Path:
    """Refuse a path before any work is done."""
    path = Path(file).expanduser()
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"explain exports a sheet per iteration, so {file} must end in .xlsx.")
    check_destination(path)
    refuse_overwrite(path, engine.location, "the database")
    return path


def write_steps(path: Path, steps: Sequence[Step]) -> None:
    write_workbook(path, map(_sheet, steps))


def _sheet(step: Step) -> Sheet:
    cols, ids = list(step.centers[0]), range(1, len(step.centers) + 1)
    lines: list[list[object]] = [[i, *step.centers[i - 1].values()] for i in ids]
    marked = set()

    if step.rows:
        distances = (f"Distance to {i}" for i in ids)
        lines += [[], [*step.rows[0].key, *cols, *distances, "Nearest", "Moved from"]]
    for row in step.rows:
        own = [*row.key.values(), *row.values.values()]
        marked.add((len(lines), len(own) + row.cluster_id - 1))
        lines.append([*own, *row.distances, row.cluster_id, row.previous_id if row.moved else None])
    lines += [[], ["New centre", *cols, "Rows"]]
    lines += [[i, *step.new_centers[i - 1].values(), step.sizes[i - 1]] for i in ids]
    lines += [[], ["Rows moved", step.moved_rows], ["SSE", step.sse]]
    # The writer sizes a column for every heading, so pad them to the widest block.
    padding = [""] * (max(map(len, lines)) - len(cols) - 1)
    return Sheet(f"Iteration {step.iteration}", ["Centre", *cols, *padding], lines, marked)
