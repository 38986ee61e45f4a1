"""`report`: read one state of a model's tables, and write the page."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import replacing
from kmeans_sql.parsing import File
from kmeans_sql.reports.facts import read_facts
from kmeans_sql.reports.pictures import check_output
from kmeans_sql.reports.scores import score_sample
from kmeans_sql.results.outputs import outputs_of
from kmeans_sql.results.store import find_model
from kmeans_sql.workflows.controls import Controls


@dataclass(frozen=True)
class Report:
    """Where a report was written, and its scores. One that is not defined is None."""

    model: str
    out: str
    rows: int
    k: int
    silhouette: float | None
    davies_bouldin: float | None
    explained_variance: float | None
    #: Whether the silhouette and the Davies-Bouldin index come from a sample.
    sampled: bool
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        return asdict(self)


def report(engine: Engine, name: str, out: File, controls: Controls) -> Report:
    started = time.perf_counter()
    path = check_output(out, "--out", (".html", ".htm"))
    store, model = find_model(engine, controls.schema, name)
    tables = {output.role: output.table for output in outputs_of(store, model.name)}
    if "clusters" not in tables:
        raise InputError(
            f"The clusters table of {model.name} is gone or has other columns. "
            f"Write it anew with `kmeans-sql refresh {model.name}`."
        )
    engine.progress(f"Reading {tables['clusters'].name}")
    with engine.transaction(tables["clusters"]):
        # A refresh may have published since the model was found.
        model = store.load(model.name) or model
        engine.use_settings(store.layout(model.name).context.settings)
        facts = read_facts(store, model, tables["clusters"], tables.get("moves"))
        scores = score_sample(engine, model, facts.sample)
    engine.progress(f"Writing {path}")
    from kmeans_sql.reports.page import page

    with replacing(path) as draft:
        draft.write_text(page(facts, scores), "utf-8")
    return Report(
        model.name,
        str(path),
        model.fitted_rows,
        model.k,
        scores.silhouette,
        scores.davies_bouldin,
        facts.explained,
        scores.sampled,
        time.perf_counter() - started,
    )
