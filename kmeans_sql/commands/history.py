"""`members` and `moves`: ask a model's past, and save the keys of the answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date

from kmeans_sql import parsing
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.export import Export
from kmeans_sql.data.source import Source
from kmeans_sql.files.atomic import postponed
from kmeans_sql.history.past import Past, check_span
from kmeans_sql.history.published import published_state
from kmeans_sql.parsing import File
from kmeans_sql.publish.plan import AnswerTable
from kmeans_sql.publish.tables import Output, describe_withheld
from kmeans_sql.results import Flow, Members, Moved, Share
from kmeans_sql.store.models import find_model
from kmeans_sql.store.versions import cluster_named


@dataclass(frozen=True)
class Destination:
    """Where the keys of an answer go: a table, a file, both or neither."""

    output: str | None
    export: File | None


@dataclass
class _Question:
    """A question that is being answered."""

    past: Past
    source: Source
    target: Output | None
    file: Export | None
    warnings: list[str] = field(default_factory=list)

    @property
    def written(self) -> str | None:
        return str(self.target) if self.target else None

    def version_on(self, day: date) -> int:
        if day > parsing.today():
            self.warnings.append(f"{day} is yet to come, so the answer is for today.")
        return self.past.version_on(day)

    def write(self, select: str) -> str:
        """Write any table, and return a relation of the answer's rows."""
        engine = self.past.engine
        if not self.target:
            return engine.scratch(select, large=True).sql if self.file else f"(\n{select}\n)"
        self.warnings += describe_withheld(self.target.write(select, self.source))
        engine.identify_rows(self.target.table, ())
        return engine.written(self.target.table)

    def export(self, relation: str) -> None:
        if self.file:
            self.warnings += self.file.rows(self.past.engine, f"SELECT * FROM {relation} AS answer")


def members(engine: Engine, name: str, day: date, to: Destination, controls: Controls) -> Members:
    """Each key that had a segment at the end of a date."""
    with _asking(engine, name, "members", to, controls) as question:
        past = question.past
        version = question.version_on(day)
        relation = question.write(past.members(version))
        sizes = past.sizes(relation, version)
        question.export(relation)
    return Members(
        past.latest.model.name,
        day,
        version,
        sum(sizes.values()),
        tuple(Share(i, s.label, sizes.get(i, 0)) for i, s in past.segments[version].items()),
        question.written,
        tuple(question.warnings),
    )


def moves(
    engine: Engine,
    name: str,
    days: tuple[date, date],
    route: tuple[str | None, str | None],
    to: Destination,
    controls: Controls,
) -> Moved:
    """Who changed segment between the ends of two `days`. `route` is any --from and --to."""
    since, until = days
    check_span(since, until)
    with _asking(engine, name, "moved", to, controls) as question:
        past = question.past
        first = past.version_on(since)
        last = question.version_on(until)
        origins = _chosen(past, route[0], first, since)
        destinations = _chosen(past, route[1], last, until)
        passage = past.between(first, last)
        flows: tuple[Flow, ...] = tuple(
            flow for flow in passage.flows if flow.from_id in origins and flow.to_id in destinations
        )
        if question.target or question.file:
            question.export(question.write(past.movers(passage, flows)))
        if question.target and question.target.exists and not controls.force:
            engine.confirm_rows(question.target.table, sum(flow.rows for flow in flows))
    model = past.latest.model.name
    return Moved(
        model, since, until, first, last, flows, question.written, tuple(question.warnings)
    )


def _chosen(past: Past, given: str | None, version: int, day: date) -> list[int | None]:
    """The segments that --from or --to allows. `none` is none, unless it is a label."""
    segments = past.segments[version]
    if given is None:
        return [None, *segments]
    if given.lower() == "none" and all(s.label.lower() != "none" for s in segments.values()):
        return [None]
    return [cluster_named(given, segments, f"On {day}, {past.latest.model.name}")]


@contextmanager
def _asking(
    engine: Engine, name: str, role: str, to: Destination, controls: Controls
) -> Iterator[_Question]:
    store, seen = find_model(engine, controls.schema, name)
    wanted = AnswerTable.named(store, seen.model, to.output, controls.schema) if to.output else None
    with postponed() as place:
        file = None if to.export is None else Export(to.export, engine, place)
        with published_state(store, seen) as (latest, outputs):
            source = Source.find(engine, outputs["clusters"].table)
            target = wanted.plan(role, source, controls.replace) if wanted else None
            engine.progress(f"Reading the history of {latest.model.name}")
            yield _Question(Past.open(latest, outputs, controls.force), source, target, file)
