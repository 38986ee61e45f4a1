"""`report`: read one state of a model's tables, and write the page."""

import time

from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import replacing
from kmeans_sql.parsing import File
from kmeans_sql.publish.tables import outputs_of
from kmeans_sql.reports.facts import read_facts
from kmeans_sql.reports.plot import check_output
from kmeans_sql.reports.sample import score_sample
from kmeans_sql.results import Report
from kmeans_sql.store.models import find_model


def report(engine: Engine, name: str, out: File, controls: Controls) -> Report:
    """Write a model's HTML report."""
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
