"""`--plot`. Importing this does not import matplotlib, so that a refusal is quick."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from kmeans_sql import parsing
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import Replacing, check_destination
from kmeans_sql.parsing import File
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.scoring import output_columns
from kmeans_sql.reports.sample import read_scored, sample_model
from kmeans_sql.results import Result


def check_picture(path: File) -> Path:
    """The path of `--plot`, once it is known that a picture can be drawn there."""
    return check_output(path, "--plot", (".png", ".svg"))


def check_output(path: File, option: str, suffixes: tuple[str, ...]) -> Path:
    """The path of an option, once it is known to have one of the suffixes and be writable."""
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


def plot_extra(path: File, place: Replacing) -> Callable[[Outcome, Result], None]:
    """Check the path now, and draw the clusters there when the run has them."""
    destination = check_picture(path)

    def plot(outcome: Outcome, result: Result) -> None:
        from kmeans_sql.reports.scatter import scatter
        from kmeans_sql.reports.style import save

        engine = outcome.dataset.engine
        model = outcome.model
        engine.progress(f"Drawing {destination}")
        columns = output_columns(model.definition.cols)
        needed = ", ".join([*map(engine.dialect.quote, columns.values()), "cluster_id"])
        rows = f"SELECT {needed} FROM ({outcome.rows(columns)}) AS labelled"
        # With no fence, a planner would copy every score into the sample's filter.
        scored = f"({rows})" if engine.dialect.fence else engine.scratch(rows, large=True).sql
        reader = read_scored(engine.dialect, scored, model, columns)
        sample = sample_model(engine, reader, model, [c.size for c in result.clusters])
        save(scatter(sample, model.labels, model.name), destination, place)

    return plot
