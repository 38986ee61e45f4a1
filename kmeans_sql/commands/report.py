"""`profile` and `report`: read one state of a model's tables, and describe its segments."""

import time
from dataclasses import dataclass

from kmeans_sql import parsing
from kmeans_sql.answers.profile import read_profile
from kmeans_sql.answers.profiled import Profiled, Wanted
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.export import Export
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import postponed
from kmeans_sql.files.write import is_workbook
from kmeans_sql.history.published import published_state
from kmeans_sql.parsing import File
from kmeans_sql.reports.facts import read_facts
from kmeans_sql.reports.plot import check_output
from kmeans_sql.reports.sample import score_sample
from kmeans_sql.reports.timeline import Days, read_timeline
from kmeans_sql.results import Profile, Report
from kmeans_sql.store.models import find_model


@dataclass(frozen=True)
class Contents:
    """What a report is asked to show."""

    profile: tuple[str, ...]
    sums: tuple[str, ...]
    title: str | None
    #: Any --since and --until.
    days: Days


def profile(
    engine: Engine, name: str, columns: tuple[str, ...], sums: tuple[str, ...], controls: Controls
) -> Profile:
    """Profile a model's segments by its features and some more `columns`."""
    store, seen = find_model(engine, controls.schema, name)
    wanted = Wanted.find(store, seen, columns, sums)
    with published_state(store, seen) as (latest, outputs):
        engine.progress(f"Reading {outputs['clusters'].table.name}")
        return read_profile(Profiled.of(latest, outputs["clusters"], wanted))


def report(engine: Engine, name: str, out: File, contents: Contents, controls: Controls) -> Report:
    """Write a model's report, as a page or as a workbook."""
    started = time.perf_counter()
    path = parsing.path(out)
    if not is_workbook(path):
        check_output(out, "--out", (".html", ".htm", ".xlsx"))
    elif any(contents.days):
        raise InputError(
            "A workbook has no history. Leave out --since and --until, or write .html."
        )
    store, seen = find_model(engine, controls.schema, name)
    wanted = Wanted.find(store, seen, contents.profile, contents.sums)
    title = contents.title or seen.model.name
    with postponed() as place:
        if is_workbook(path):
            Export(path, engine, place).check_model(engine, seen.model.definition)
        with published_state(store, seen) as (latest, outputs):
            model = latest.model
            engine.progress(f"Reading {outputs['clusters'].table.name}")
            facts = read_facts(latest, outputs)
            rows = Profiled.of(latest, outputs["clusters"], wanted)
            found = read_profile(rows)
            scores = score_sample(engine, model, facts.sample)
            warnings = list(found.warnings)
            if is_workbook(path):
                from kmeans_sql.reports.workbook import write_report

                engine.progress(f"Writing {path}")
                warnings += write_report(path, place, title, rows, found)
            else:
                timeline = read_timeline(latest, outputs, contents.days)
        if not is_workbook(path):
            from kmeans_sql.reports.page import page

            engine.progress(f"Writing {path}")
            with place(path) as draft:
                draft.write_text(page(title, facts, found, timeline, scores), "utf-8")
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
        tuple(warnings),
    )
