"""`report`: read one state of a model's tables, and write the page."""

import time

from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.files.atomic import replacing
from kmeans_sql.history.published import published_state
from kmeans_sql.parsing import File
from kmeans_sql.reports.facts import read_facts
from kmeans_sql.reports.plot import check_output
from kmeans_sql.reports.sample import score_sample
from kmeans_sql.reports.timeline import Days, read_timeline
from kmeans_sql.results import Report
from kmeans_sql.store.models import find_model


def report(engine: Engine, name: str, out: File, days: Days, controls: Controls) -> Report:
    """Write a model's HTML report. `days` are any --since and --until."""
    started = time.perf_counter()
    path = check_output(out, "--out", (".html", ".htm"))
    store, seen = find_model(engine, controls.schema, name)
    with published_state(store, seen) as (latest, outputs):
        model = latest.model
        engine.progress(f"Reading {outputs['clusters'].table.name}")
        facts = read_facts(latest, outputs)
        timeline = read_timeline(latest, outputs, days)
        scores = score_sample(engine, model, facts.sample)
    engine.progress(f"Writing {path}")
    from kmeans_sql.reports.page import page

    with replacing(path) as draft:
        draft.write_text(page(facts, timeline, scores), "utf-8")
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
