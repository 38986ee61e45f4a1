"""`predict`: classify rows with a stored model, which is never refitted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from kmeans_sql import names
from kmeans_sql.data.points import Reader
from kmeans_sql.data.source import Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import postponed
from kmeans_sql.files.options import FileOptions
from kmeans_sql.model import Model
from kmeans_sql.parsing import File
from kmeans_sql.results.destination import hold_table, named_table
from kmeans_sql.results.layout import Layout, features_on
from kmeans_sql.results.outputs import Output, clear_output, describe_withheld, is_read, writer_of
from kmeans_sql.results.plan import find_source
from kmeans_sql.results.predictions import Scored, Share
from kmeans_sql.results.scoring import Scoring
from kmeans_sql.results.sizes import read_sizes
from kmeans_sql.results.store import Store
from kmeans_sql.results.unseen import count_unseen, describe_unseen
from kmeans_sql.workflows.controls import Controls


@dataclass(frozen=True)
class Rows:
    """The rows to classify, and the columns to copy besides the features. Default: all."""

    table: str | None = None
    query: str | None = None
    where: str | None = None
    key: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()

    def find(self, engine: Engine, model: Model) -> Source:
        """With no table or query, the rows are those that the model is fitted on."""
        if self.table and self.query:
            raise InputError("Name the rows to classify with either --table or --query.")
        if self.table or self.query:
            return Source.find(engine, self.table, self.query, self.where)
        own = model.definition
        return Source.find(engine, own.table, own.query, self.where or own.where)

    def copied(self, source: Source, key: Sequence[str], cols: Sequence[str]) -> tuple[str, ...]:
        if "*" in self.keep or not (self.key or self.keep):
            return tuple(source.columns)
        present = [name for name in key if names.find(name, source.columns)]
        return source.spell([*(self.key or present), *cols, *self.keep])


@dataclass(frozen=True)
class Request:
    store: Store
    model: Model
    rows: Rows
    soft: bool
    #: Read with the model, since the rows may be classified on another connection.
    layout: Layout

    @classmethod
    def of(cls, store: Store, model: Model, rows: Rows, soft: bool) -> Self:
        return cls(store, model, rows, soft, store.layout(model.name))

    def scoring(self, engine: Engine, source: Source) -> Scoring:
        """`engine` holds the source, and need not be the store's."""
        model, features = self.model, features_on(source, self.model)
        # Where rows have the weight, one that lacks it gets no cluster, as in the clusters table.
        weight = source.weight(model.definition)
        reader = Reader(engine.dialect, source.relation, features, weight, model.metric.unit_length)
        key, cols = self.layout.key, [f.column for f in features]
        return Scoring(model, reader, self.rows.copied(source, key, cols), self.soft)


def predict_sql(request: Request) -> str:
    engine = request.store.engine
    source = request.rows.find(engine, request.model)
    if table := source.table:
        # Without the database's name, the statement still runs in a copy of the database.
        portable = engine.dialect.quote(*table.schema.label, table.name)
        source = replace(source, relation=source.relation.replace(engine.sql(table), portable, 1))
    return engine.dialect.printed_query(engine.standalone(request.scoring(engine, source).rows()))


def predict_file(
    request: Request,
    file: File,
    reading: FileOptions,
    output: str | None,
    export: File | None,
    controls: Controls,
) -> Scored:
    """The file is read into memory, and only the model comes from the database."""
    from kmeans_sql.files.source import open_file

    if output:
        raise InputError("The rows of --file go to --export. For a table, `load` the file first.")
    numeric = [feature.column for feature in request.model.features if not feature.is_text]
    with open_file(file, reading, request.store.engine, numeric, export) as opened:
        request = replace(request, rows=replace(request.rows, table=opened.table))
        scored = predict_rows(opened.engine, request, None, export, controls)
    return replace(scored, warnings=(*opened.contents.notes, *scored.warnings))


def predict_rows(
    engine: Engine, request: Request, output: str | None, export: File | None, controls: Controls
) -> Scored:
    """`engine` holds the rows, and need not be the store's."""
    store, model, saved = request.store, request.model, None
    source = request.rows.find(engine, model)
    scoring = request.scoring(engine, source)
    fitted_on = _fitted_on(store, model) if output else None
    with postponed() as place:
        if export is not None:
            from kmeans_sql.files.export import Export

            saved = Export(export, store.engine, place)
            saved.check_source(engine, source.relation)
        with engine.transaction(source.whole):
            if engine is store.engine:
                engine.use_settings(request.layout.context.settings)
            target = _clear(store, model, output, source, controls) if output else None
            if target and target.exists and fitted_on and is_read(store, fitted_on, target.table):
                raise InputError(f"{output} is the source of {model.name}. Use another --output.")
            engine.progress(f"Classifying {source}")
            relation, warnings = f"({scoring.rows()})", []
            if target:
                warnings = _write(target, source, scoring)
                relation = engine.written(target.table)
            scored = _count(engine, model, source, relation, scoring)
            if saved:
                warnings += saved.rows(engine, f"SELECT * FROM {relation} AS scored")
            written = str(target) if target else None
    return replace(scored, output=written, warnings=(*scored.warnings, *warnings))


def _write(target: Output, source: Source, scoring: Scoring) -> list[str]:
    """Write the output table, and return any warning."""
    engine = target.store.engine
    withheld = target.write(scoring.rows(), source)
    # Only a table that was there can have triggers, and only a steady source one count.
    if target.exists and source.whole and engine.steady(source.whole):
        engine.confirm_rows(target.table, engine.count(source.relation))
    engine.identify_rows(target.table, ())
    return describe_withheld(withheld)


def _count(engine: Engine, model: Model, source: Source, relation: str, scoring: Scoring) -> Scored:
    sizes = {cluster_id: size.rows for cluster_id, size in read_sizes(engine, relation).items()}
    skipped = sizes.pop(None, 0)
    if skipped and model.definition.missing == "error":
        raise InputError(
            f"{skipped:,} rows of {source} have no usable value in a column of {model.name}, "
            "which was fitted with --missing error. Mend them, or filter them with --where."
        )
    unseen = count_unseen(engine, relation, scoring.features())
    shares = tuple(Share(i, label, sizes.get(i, 0)) for i, label in enumerate(model.labels, 1))
    warnings = (describe_unseen(unseen),) if unseen else ()
    return Scored(model.name, sum(sizes.values()), skipped, unseen, shares, None, warnings)


def _clear(store: Store, model: Model, name: str, source: Source, controls: Controls) -> Output:
    table = named_table(store.engine, name, controls.schema, "--output")
    hold_table(store.engine, table)
    advice = ("--output", "Use another --output, or add --replace.")
    output = clear_output(store, model.name, "scored", table, source, controls.replace, *advice)
    if output.exists:
        owner, role = writer_of(store, output.table) or (model.name, "scored")
        if role in ("clusters", "centroids", "moves"):
            raise InputError(f"{name} holds the {role} of {owner}. Use another --output.")
    return output


def _fitted_on(store: Store, model: Model) -> Source | None:
    # A source that is gone cannot be damaged, and must not stop a prediction.
    with suppress(InputError):
        return find_source(store.engine, model)
    return None
