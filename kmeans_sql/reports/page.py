"""The report as one HTML file, with no script and nothing to fetch."""

from base64 import b64encode

import jinja2

from kmeans_sql import names
from kmeans_sql.reports import style
from kmeans_sql.reports.canvas import render
from kmeans_sql.reports.cards import cards_of, overall_of
from kmeans_sql.reports.changes import MAX_RUNS, change_of, history_of
from kmeans_sql.reports.facts import Facts
from kmeans_sql.reports.scatter import scatter
from kmeans_sql.reports.scores import Scores
from kmeans_sql.reports.verdicts import verdicts_of
from kmeans_sql.rfm import MEANINGS, is_rfm


def page(facts: Facts, scores: Scores) -> str:
    model, definition = facts.model, facts.model.definition
    noun = "customer" if is_rfm(definition) else "row"
    picture = render(scatter(facts.sample, model.labels), "svg")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kmeans_sql.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        colour=style.colour,
        glyph=style.glyph,
        percent=style.percent,
        grouped="{:,}".format,
        counted=lambda count: style.counted(count, noun),
        day=lambda moment: f"{moment.day} {moment:%B %Y}",
        moment=lambda moment: f"{moment.day} {moment:%b %Y, %H:%M}",
    )
    return environment.get_template("report.html").render(
        facts=facts,
        model=model,
        definition=definition,
        table=definition.table and names.split(definition.table, ".")[-1],
        noun=noun,
        meanings=MEANINGS if is_rfm(definition) else {},
        cards=cards_of(facts),
        overall=overall_of(facts),
        picture=b64encode(picture).decode(),
        verdicts=verdicts_of(scores.silhouette, scores.davies_bouldin, facts.explained, noun),
        estimated=scores.sampled,
        change=change_of(facts),
        history=history_of(facts),
        max_runs=MAX_RUNS,
    )
