"""`--plot`, as a step that a run takes while its rows can still be read."""

from collections.abc import Callable

from kmeans_sql.files.atomic import Replacing
from kmeans_sql.parsing import File
from kmeans_sql.reports.pictures import check_picture
from kmeans_sql.reports.sample import read_scored, sample_model
from kmeans_sql.results.publish import Outcome
from kmeans_sql.results.result import Result
from kmeans_sql.results.score import output_columns


def plot_extra(path: File, place: Replacing) -> Callable[[Outcome, Result], None]:
    """Check the path now, and draw the clusters there when the run has them."""
    destination = check_picture(path)

    def plot(outcome: Outcome, result: Result) -> None:
        from kmeans_sql.reports.canvas import save
        from kmeans_sql.reports.scatter import scatter

        engine, model = outcome.dataset.engine, outcome.model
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
