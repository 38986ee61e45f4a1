"""`outliers`: the most unusual of a model's own rows or of others, and where they are saved."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from kmeans_sql import names
from kmeans_sql.answers.outliers import Search, Yardstick
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.export import Export
from kmeans_sql.commands.history import Destination
from kmeans_sql.commands.request import Request, Rows
from kmeans_sql.data.points import Reader
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import postponed
from kmeans_sql.history.published import changed_error, published_state
from kmeans_sql.publish.outcome import Size, Sizes, read_sizes
from kmeans_sql.publish.plan import AnswerTable
from kmeans_sql.publish.scoring import output_columns
from kmeans_sql.publish.tables import describe_withheld, edited_error
from kmeans_sql.results import Outliers

#: Of the rows that are saved, so many are returned too.
MAX_RETURNED = 1_000
#: The rows, a search in them, and a way to count them.
_Searched = tuple[Source, Search, Callable[[], int]]


def outliers(
    engine: Engine, request: Request, top: int | float, to: Destination, controls: Controls
) -> Outliers:
    """Find the `top` rows, or that share of them. `engine` holds the rows of the request."""
    store = request.store
    model = request.model
    wanted = AnswerTable.named(store, model, to.output, controls.schema) if to.output else None
    searching = _new_rows if request.rows.table or request.rows.query else _own_rows
    with postponed() as place:
        file = None if to.export is None else Export(to.export, store.engine, place)
        with searching(engine, request) as (source, search, rows):
            if file:
                file.check_source(engine, source.relation)
            target = wanted.plan("outliers", source, controls.replace) if wanted else None
            engine.progress(f"Searching {source}")
            count = top if isinstance(top, int) else max(1, math.ceil(round(top * rows(), 6)))
            found = search.find(count)
            select = f"SELECT * FROM {found.relation} AS unusual"
            warnings = []
            if target:
                warnings += describe_withheld(target.write(select, source))
                engine.confirm_rows(target.table, found.rows)
                engine.identify_rows(target.table, ())
            if file:
                first = engine.dialect.macro("first_rows", count)
                warnings += file.rows(engine, f"{select} ORDER BY {found.ranking} {first}")
            listed = found.read(MAX_RETURNED if target or file else count)
            written = str(target) if target else None
    return Outliers(model.name, found.rows, listed, written, tuple(warnings))


@contextmanager
def _own_rows(engine: Engine, request: Request) -> Iterator[_Searched]:
    if request.rows != Rows():
        raise InputError("--where, --key, --keep and --as-of are for other rows. Add --table.")
    yardstick = _yardstick(request)
    with published_state(request.store, request.version) as (latest, outputs):
        if latest.number != request.version.number:
            raise changed_error(latest.model.name)
        source = Source.find(engine, outputs["clusters"].table)
        model = latest.model
        renamed = output_columns(latest.layout.published)
        features = [replace(f, column=renamed[f.column]) for f in model.features]
        reader = Reader(engine.dialect, source.relation, features, None, model.metric.unit_length)
        columns = {there: name for name, there in renamed.items()}
        key = [renamed[name] for name in latest.layout.key]
        search = Search(engine, yardstick, reader, columns, key, published=True)
        yield source, search, lambda: model.fitted_rows


@contextmanager
def _new_rows(engine: Engine, request: Request) -> Iterator[_Searched]:
    source = request.source(engine)
    scoring = request.scoring(engine, source)
    present = [name for name in request.version.layout.key if names.find(name, source.columns)]
    key = source.spell(request.rows.key or present)
    yardstick = _yardstick(request)
    search = Search(engine, yardstick, scoring.reader, {n: n for n in scoring.copied}, key)
    with request.transaction(engine, source):
        yield source, search, lambda: engine.count(source.relation)


def _yardstick(request: Request) -> Yardstick:
    """From the stored sizes. Their SSE is weighted, if the model is, so then the rows are read."""
    segments = request.version.segments.items()
    sizes: Sizes = {i: Size(s.rows, s.rows, s.sse) for i, s in segments if s.rows}
    if request.model.definition.weight:
        engine = request.store.engine
        with published_state(request.store, request.version) as (_, outputs):
            sizes = read_sizes(engine, engine.written(outputs["clusters"].table))
    if not sizes.keys() & set(request.model.ids):
        raise edited_error(request.model.name)
    return Yardstick.of(request.model, sizes)
