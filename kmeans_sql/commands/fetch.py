"""`to_pandas` and its like: a result's rows, which are read only once they are asked for."""

from collections.abc import Sequence
from typing import Any

from kmeans_sql.backends.bulk import bulk_copy
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.request import Request
from kmeans_sql.data.snapshot import read_as
from kmeans_sql.errors import InputError
from kmeans_sql.files.frames import make_frame
from kmeans_sql.history.published import published_state
from kmeans_sql.model import Model
from kmeans_sql.parsing import Frame
from kmeans_sql.publish.plan import find_source
from kmeans_sql.publish.scoring import Scoring
from kmeans_sql.results import Result
from kmeans_sql.store.layout import features_on
from kmeans_sql.store.models import find_model


def published_rows(engine: Engine, schema: str | None, result: Result, library: str) -> Any:
    """The clusters table, as long as it still holds the result."""
    store, seen = find_model(engine, schema, result.model)
    with published_state(store, seen) as (latest, outputs):
        if latest.last_result.version != result.version:
            raise InputError(
                f"{result.model} has been published again since this result. Use the later "
                f"result, or read the table {outputs['clusters']}."
            )
        table = engine.written(outputs["clusters"].table)
        held = engine.read(f"SELECT DISTINCT cluster_label FROM {table} AS scored")
        labels = [*latest.model.labels, *(label for (label,) in held if label is not None)]
        return _frame(engine, f"SELECT * FROM {table} AS scored", labels, library)


def fitted_rows(engine: Engine, model: Model, library: str) -> Any:
    """Every column of the source of a model that wrote no table, with the scores."""
    source = find_source(engine, model)
    reader = read_as(engine, source, model.definition, features_on(source, model))
    with engine.transaction(source.whole):
        rows = Scoring(model, reader, list(source.columns), soft=False).rows()
        return _frame(engine, rows, model.labels, library)


def predicted_rows(engine: Engine, request: Request, library: str) -> Any:
    """The rows of a request, with the scores."""
    source = request.source(engine)
    with request.transaction(engine, source):
        return _frame(engine, request.scoring(engine, source).rows(), request.model.labels, library)


def indexed_like(rows: Any, origin: Frame) -> Any:
    """Give pandas rows the index of the pandas frame that they come from, row for row."""
    if hasattr(rows, "iloc") and hasattr(origin, "iloc"):
        rows.index = origin.index
    return rows


def _frame(engine: Engine, select: str, labels: Sequence[str], library: str) -> Any:
    with bulk_copy(engine).fetch(select) as (local, query):
        return make_frame(local, query, labels, library)
