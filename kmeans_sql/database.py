"""The Python interface: `Database` has one method for each command, with the same option names.

A method reads its options and calls that command's module, which it imports late for a quick start.
"""

from __future__ import annotations

import dataclasses
import datetime
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack, overload

from kmeans_sql import names, parsing
from kmeans_sql.backends import open_engine
from kmeans_sql.backends.engine import Engine
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.commands.controls import Controls, Extra, Input, open_input, saving, table_or_file
from kmeans_sql.errors import InputError
from kmeans_sql.keywords import (
    ChooseKOptions,
    Names,
    PolicyOptions,
    ReadingOptions,
    RfmOptions,
    RunOptions,
)
from kmeans_sql.options import (
    CHOOSE_K_GROUPS,
    OPTIONS,
    POLICIES,
    Definition,
    FileOptions,
    Orders,
    flag,
    read_options,
    read_value,
)
from kmeans_sql.parsing import File, Frame
from kmeans_sql.results import (
    METHODS,
    Choice,
    Explanation,
    Exported,
    Loaded,
    Members,
    Moved,
    Outliers,
    Prediction,
    Profile,
    Refreshed,
    Report,
    Result,
    RolledBack,
    Scored,
    StoredModel,
    VersionEntry,
)

if TYPE_CHECKING:
    from kmeans_sql.commands.job import JobStep
    from kmeans_sql.commands.request import Request
    from kmeans_sql.store.runs import Run

DEFAULT_TOP = 20
SHOWN_ROWS = 200
MAX_SHOWN_ROWS = 5_000
#: A date, or its text such as 2024-12-31, or the word today.
Day = str | datetime.date
Fitted = TypeVar("Fitted", bound=Result)


def connect(
    url: Any = None, *, schema: str | None = None, create: bool = False, read_only: bool = False
) -> Database:
    """Connect to a URL or a DuckDB file, or use an Engine, a DuckDB connection or a SparkSession.

    With no `url`, it is KMEANS_SQL_URL, else the file kmeans.duckdb. `schema` is where tables are
    written. `create` makes a missing DuckDB file, and `read_only` shares one with other readers.
    """
    return Database(open_engine(url, create, read_only), schema)


def run(
    rows: File | Frame,
    cols: Names,
    k: int | str | None = None,
    *,
    export: File | None = None,
    plot: File | None = None,
    timeout: float | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Cluster a pandas, Polars or Arrow frame, or a file. It needs no database."""
    with connect(":memory:") as db:
        return db.run(
            None, cols, k, file=rows, export=export, plot=plot, timeout=timeout, **options
        )


class Database:
    """A connection, for one thread at a time. `connect` makes one."""

    def __init__(self, engine: Engine, schema: str | None = None) -> None:
        self.engine = engine
        self.schema = schema
        self.tuning = Tuning()

    def close(self) -> None:
        """Close the connection, unless it was lent to `connect`."""
        self.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Fitting

    def run(
        self,
        table: str | Frame = None,
        cols: Names = (),
        k: int | str | None = None,
        *,
        as_of: Day | None = None,
        file: File | Frame = None,
        export: File | None = None,
        plot: File | None = None,
        schema: str | None = None,
        replace: bool = False,
        no_write: bool = False,
        force: bool = False,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Cluster a table and write MODEL_CLUSTERS and MODEL_CENTROIDS.

        With a `file`, or a frame as either, the rows come from there and the database is not used.
        """
        from kmeans_sql.commands.run import run

        table, file = table_or_file(table, file)
        given = {"table": table, "cols": cols, "k": k, **options}
        controls = self._controls(schema, as_of, replace=replace, no_write=no_write, force=force)
        with open_input(self.engine, file, given, export) as rows:
            definition = Definition.parse(rows.options)
            whole = None if definition.where else definition.table
            with _within(rows.engine, timeout), saving(rows.engine, export, plot, whole) as files:
                result = run(rows.engine, definition, _for_fit(controls, rows, files.extras))
        return self._with_rows(_noted(files.noted(result), rows), controls, file, given)

    def rfm(
        self,
        table: str | Frame = None,
        *,
        customer: str,
        date: str,
        amount: str,
        order: str | None = None,
        window: int | str | None = None,
        timezone: str | None = None,
        as_of: Day | None = None,
        file: File | Frame = None,
        export: File | None = None,
        plot: File | None = None,
        schema: str | None = None,
        replace: bool = False,
        no_write: bool = False,
        force: bool = False,
        timeout: float | None = None,
        **options: Unpack[RfmOptions],
    ) -> Result:
        """Segment the customers of an orders table by recency, frequency and monetary value."""
        from kmeans_sql.commands.rfm import parse_rfm, rfm

        roles = {"customer": customer, "date": date, "amount": amount, "order": order}
        orders = Orders.parse({**roles, "as_of": as_of, "window": window, "timezone": timezone})
        controls = self._controls(schema, replace=replace, no_write=no_write, force=force)
        table, file = table_or_file(table, file)
        options_given = {"table": table, **options}
        with (
            open_input(self.engine, file, options_given, export, orders) as rows,
            _within(rows.engine, timeout),
            saving(rows.engine, export, plot) as files,
        ):
            given = parse_rfm(rows.options)
            orders = dataclasses.replace(
                orders, table=given.table, query=given.query, where=given.where
            )
            result = rfm(rows.engine, orders, given, _for_fit(controls, rows, files.extras))
        return self._with_rows(_noted(files.noted(result), rows), controls, file, options_given)

    def demo(self, *, schema: str | None = None) -> Result:
        """Load Northwind's orders, build PERFIL and cluster it into Bronze, Prata and Ouro."""
        from kmeans_sql.commands import demo

        perfil = demo.load_demo(self.engine, schema or self.schema)
        return self.run(str(perfil), demo.COLUMNS, 3, labels=demo.LABELS, schema=schema)

    def choose_k(
        self,
        table: str | Frame = None,
        cols: Names = (),
        k: str | int | Sequence[int] | None = None,
        *,
        method: Names | None = None,
        file: File | Frame = None,
        plot: File | None = None,
        timeout: float | None = None,
        **options: Unpack[ChooseKOptions],
    ) -> Choice:
        """Score several values of k, such as "2-10" or range(2, 11), and recommend one."""
        from kmeans_sql.choose_k.compare import read_candidates, read_methods
        from kmeans_sql.commands.analysis import choose_k
        from kmeans_sql.reports.plot import check_picture

        ks = () if k in (None, "auto") else read_value("k", read_candidates, k)
        methods = read_value("method", read_methods, tuple(METHODS) if method is None else method)
        picture = None if plot is None else check_picture(plot)
        table, file = table_or_file(table, file)
        with open_input(self.engine, file, {"table": table, "cols": cols, **options}) as rows:
            definition = Definition.parse(rows.options)
            for name in definition.given():
                if OPTIONS[name].group not in CHOOSE_K_GROUPS:
                    raise InputError(f"choose-k takes no {flag(name)}. Give it to run instead.")
            with _within(rows.engine, timeout):
                choice = choose_k(rows.engine, definition, ks, methods, picture, self.tuning)
        return dataclasses.replace(choice, warnings=(*rows.notes, *choice.warnings))

    def explain(
        self,
        table: str | Frame = None,
        cols: Names = (),
        k: int | str | None = None,
        *,
        show_rows: int | None = None,
        file: File | Frame = None,
        export: File | None = None,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Explanation:
        """Fit as `run` does, write no table, and keep every iteration."""
        from kmeans_sql.commands.analysis import explain
        from kmeans_sql.explain.trace import check_workbook, write_steps

        if show_rows is None:
            show_rows = SHOWN_ROWS if export is None else MAX_SHOWN_ROWS
        show_rows = read_value("show_rows", parsing.whole(0, MAX_SHOWN_ROWS), show_rows)
        table, file = table_or_file(table, file)
        given = {"table": table, "cols": cols, "k": k, **options}
        with open_input(self.engine, file, given, export) as rows:
            definition = Definition.parse(rows.options)
            path = None if export is None else check_workbook(parsing.path(export), rows.engine)
            with _within(rows.engine, timeout):
                found = explain(rows.engine, definition, show_rows, self.tuning)
        if path:
            write_steps(path, found.steps)
        return dataclasses.replace(found, result=_noted(found.result, rows))

    def load(
        self,
        file: File | Frame,
        table: str | None = None,
        *,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Loaded:
        """Read a file or a frame into a table, by default named after the file."""
        from kmeans_sql.commands.load import load

        name = _optional("table", parsing.text, table)
        how = _reading("load", reading, file)
        controls = self._controls(schema, replace=replace)
        return load(self.engine, file, name, how, controls, _seconds(timeout))

    # Using a stored model

    def refresh(
        self,
        model: str,
        *,
        rescale: bool = False,
        keep_scaling: bool = False,
        frozen: bool = False,
        as_of: Day | None = None,
        force: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        **policies: Unpack[PolicyOptions],
    ) -> Refreshed:
        """Refit a stored model on today's rows from its stored centres, or assign them if `frozen`.

        Gates and `history_days` are stored with the model.
        """
        from kmeans_sql.commands.refresh import refresh, renewal

        for name in policies.keys() - set(POLICIES):
            raise names.unknown(name, POLICIES, "option", "refresh")
        controls = self._controls(schema, as_of, force=force, replace=replace)
        renew = renewal(rescale, keep_scaling, frozen)
        given = read_options(policies)
        with _within(self.engine, timeout):
            return self._with_rows(refresh(self.engine, model, controls, renew, given), controls)

    def job(
        self,
        file: File,
        *,
        rescale: bool = False,
        keep_scaling: bool = False,
        frozen: bool = False,
        as_of: Day | None = None,
        force: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        each: Callable[[JobStep], None] = lambda step: None,
    ) -> list[JobStep]:
        """Fit or refresh each model of a TOML file, on this connection whatever the file's url.

        A model's failure is not raised: it is the `error` of its step. `each` sees every step
        as it ends.
        """
        from kmeans_sql.commands.job import JobFile, job

        given = {
            "rescale": rescale,
            "keep_scaling": keep_scaling,
            "frozen": frozen,
            "as_of": _business_date(as_of),
            "force": force,
            "replace": replace,
            "schema": schema,
            "timeout": _seconds(timeout),
        }
        overrides = {name: value for name, value in given.items() if value}
        steps = []
        for step in job(self.engine, JobFile.read(file), self._controls(None), overrides):
            each(step)
            steps.append(step)
        return steps

    @overload
    def predict(
        self,
        model: str,
        values: str | Mapping[str, Any],
        *,
        soft: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> Prediction: ...

    @overload
    def predict(
        self,
        model: str,
        values: None = None,
        *,
        table: str | Frame = None,
        query: str | None = None,
        where: str | None = None,
        key: Names = (),
        keep: Names = (),
        as_of: Day | None = None,
        file: File | Frame = None,
        output: str | None = None,
        export: File | None = None,
        soft: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Scored: ...

    def predict(
        self,
        model: str,
        values: str | Mapping[str, Any] | None = None,
        *,
        table: str | Frame = None,
        query: str | None = None,
        where: str | None = None,
        key: Names = (),
        keep: Names = (),
        as_of: Day | None = None,
        file: File | Frame = None,
        output: str | None = None,
        export: File | None = None,
        soft: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Prediction | Scored:
        """Classify one row of `values`, or the rows of a `table`, `query` or `file`.

        The rows go to the table `output` or the file `export`.
        """
        from kmeans_sql.commands import predict

        table, file = table_or_file(table, file)
        if parsing.is_frame(values):
            raise InputError("Pass a frame as table=, since values is one row.")
        if [given is None for given in (values, table, query, file)].count(False) != 1:
            raise InputError(
                "Give the rows to classify with one of --values, --table, --query or --file."
            )
        chosen = {"table": table, "query": query, "where": where, "key": key, "keep": keep}
        how = _reading("predict", reading, file)
        controls = self._controls(schema, replace=replace)
        if values is not None:
            others = {**chosen, "as_of": as_of, "output": output, "export": export}
            for name, value in others.items():
                if value:
                    raise InputError(f"--values is one row, and does not go with {flag(name)}.")
        output = _optional("output", parsing.text, output)
        with _within(self.engine, timeout):
            request = self._request(model, controls, chosen, as_of, soft)
            if values is not None:
                return predict.predict_values(request.store, request.model, values, soft)
            with request.opened(file, how, output, export) as (engine, opened, notes):
                scored = predict.predict_rows(engine, opened, output, export, controls)

        def fetch(library: str) -> Any:
            from kmeans_sql.commands.fetch import indexed_like, predicted_rows

            with request.opened(file, how) as (engine, opened, _):
                rows = predicted_rows(engine, opened, library)
            return rows if where or request.model.orders else indexed_like(rows, file)

        return dataclasses.replace(scored, warnings=(*notes, *scored.warnings), fetch=fetch)

    def sql_predict(
        self,
        model: str,
        *,
        table: str | None = None,
        query: str | None = None,
        where: str | None = None,
        key: Names = (),
        keep: Names = (),
        soft: bool = False,
        schema: str | None = None,
    ) -> str:
        """Write a SELECT with today's centres in it. By default it reads the model's own source."""
        from kmeans_sql.commands.predict import predict_sql

        chosen = {"table": table, "query": query, "where": where, "key": key, "keep": keep}
        return predict_sql(self._request(model, self._controls(schema), chosen, None, soft))

    # What a model has found

    def profile(
        self,
        model: str,
        profile: Names = (),
        sum: Names = (),
        *,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> Profile:
        """Each segment's means, medians and levels, and its share of each column of `sum`."""
        from kmeans_sql.commands import report

        with _within(self.engine, timeout):
            return report.profile(
                self.engine, model, *_profiled(profile, sum), self._controls(schema)
            )

    def report(
        self,
        model: str,
        out: File,
        *,
        profile: Names = (),
        sum: Names = (),
        title: str | None = None,
        since: Day | None = None,
        until: Day | None = None,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> Report:
        """Describe a model in an HTML file or a workbook, for a reader who knows no statistics."""
        from kmeans_sql.commands.report import Contents, report

        days = _optional("since", parsing.day, since), _optional("until", parsing.day, until)
        contents = Contents(*_profiled(profile, sum), _optional("title", parsing.text, title), days)
        with _within(self.engine, timeout):
            return report(self.engine, model, out, contents, self._controls(schema))

    def outliers(
        self,
        model: str,
        top: int | str = DEFAULT_TOP,
        *,
        table: str | Frame = None,
        query: str | None = None,
        where: str | None = None,
        key: Names = (),
        keep: Names = (),
        as_of: Day | None = None,
        file: File | Frame = None,
        output: str | None = None,
        export: File | None = None,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Outliers:
        """The most unusual of a model's rows, or of others. `top` is a count, or such as "1%"."""
        from kmeans_sql.commands.history import Destination
        from kmeans_sql.commands.outliers import outliers

        table, file = table_or_file(table, file)
        if file is not None and (table is not None or query):
            raise InputError("Name the rows with only one of --file, --table and --query.")
        chosen = {"table": table, "query": query, "where": where, "key": key, "keep": keep}
        count = read_value("top", parsing.top, top)
        how = _reading("outliers", reading, file)
        to = Destination(_optional("output", parsing.text, output), export)
        controls = self._controls(schema, replace=replace)
        with _within(self.engine, timeout):
            request = self._request(model, controls, chosen, as_of)
            with request.opened(file, how, output, export) as (engine, opened, notes):
                found = outliers(engine, opened, count, to, controls)
        return dataclasses.replace(found, warnings=(*notes, *found.warnings))

    # Versions and history

    def members(
        self,
        model: str,
        on: Day,
        *,
        output: str | None = None,
        export: File | None = None,
        replace: bool = False,
        force: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> Members:
        """Count each segment at the end of a date. Its keys go to `output` or `export`."""
        from kmeans_sql.commands.history import Destination, members

        day = read_value("on", parsing.day, on)
        destination = Destination(_optional("output", parsing.text, output), export)
        controls = self._controls(schema, replace=replace, force=force)
        with _within(self.engine, timeout):
            return members(self.engine, model, day, destination, controls)

    def moves(
        self,
        model: str,
        since: Day,
        until: Day = "today",
        *,
        from_: int | str | None = None,
        to: int | str | None = None,
        output: str | None = None,
        export: File | None = None,
        replace: bool = False,
        force: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> Moved:
        """Count who changed segment between two dates. Their keys go to `output` or `export`."""
        from kmeans_sql.commands.history import Destination, moves

        days = read_value("since", parsing.day, since), read_value("until", parsing.day, until)
        route = None if from_ is None else str(from_), None if to is None else str(to)
        destination = Destination(_optional("output", parsing.text, output), export)
        controls = self._controls(schema, replace=replace, force=force)
        with _within(self.engine, timeout):
            return moves(self.engine, model, days, route, destination, controls)

    def versions(self, model: str, *, schema: str | None = None) -> list[VersionEntry]:
        """List a model's versions, the latest first."""
        from kmeans_sql.commands.models import versions

        return versions(self.engine, schema or self.schema, model)

    def rollback(
        self,
        model: str,
        *,
        to: int | None = None,
        as_of: Day | None = None,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> RolledBack:
        """Publish the previous version, or version `to`, again on today's rows."""
        from kmeans_sql.commands.rollback import rollback

        number = _optional("to", parsing.whole(1), to)
        controls = self._controls(schema, as_of, replace=replace)
        with _within(self.engine, timeout):
            return self._with_rows(rollback(self.engine, model, number, controls), controls)

    def export_model(
        self, model: str, out: File, *, version: int | None = None, schema: str | None = None
    ) -> Exported:
        """Save a model's latest version, or another, as a JSON file with no rows and no address."""
        from kmeans_sql.commands.promote import export_model

        number = _optional("version", parsing.whole(1), version)
        return export_model(self.engine, schema or self.schema, model, number, out)

    def import_model(
        self,
        file: File,
        *,
        table: str | None = None,
        query: str | None = None,
        where: str | None = None,
        key: Names = (),
        keep: Names = (),
        model: str | None = None,
        as_of: Day | None = None,
        replace: bool = False,
        force: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> Result:
        """Publish the model of such a file on rows of this database, without moving its centres."""
        from kmeans_sql.commands.promote import import_model

        source = {"table": table, "query": query, "where": where}
        given = read_options({**source, "key": key, "keep": keep, "model": model})
        controls = self._controls(schema, as_of, replace=replace, force=force)
        with _within(self.engine, timeout):
            return self._with_rows(import_model(self.engine, file, given, controls), controls)

    # Looking after models

    def models(self, *, schema: str | None = None) -> list[StoredModel]:
        """List the stored models, by name."""
        from kmeans_sql.commands.models import list_models

        return list_models(self.engine, schema or self.schema)

    def show(self, model: str, *, schema: str | None = None) -> StoredModel:
        """Read a model's definition, clusters and tables."""
        from kmeans_sql.commands.models import show
        from kmeans_sql.store.models import find_model

        return show(*find_model(self.engine, schema or self.schema, model))

    def runs(
        self, model: str | None = None, *, limit: int | None = None, schema: str | None = None
    ) -> list[Run]:
        """List the runs of a model, or of all, the latest first."""
        from kmeans_sql.commands.models import runs

        count = _optional("limit", parsing.whole(1), limit)
        return runs(self.engine, schema or self.schema, model)[:count]

    def label(
        self, model: str, cluster: int | str, label: str, *, schema: str | None = None
    ) -> StoredModel:
        """Rename a cluster, given by number or by label, in the model and in its tables."""
        from kmeans_sql.commands import models

        text = read_value("label", parsing.text, label)
        return models.label(self.engine, schema or self.schema, model, str(cluster), text)

    def drop(self, model: str, *, yes: bool = True, schema: str | None = None) -> list[str]:
        """Remove a model with its history, and name its tables. `yes=False` only names."""
        from kmeans_sql.commands.models import drop

        return drop(self.engine, schema or self.schema, model, yes)

    def upgrade(self, *, schema: str | None = None) -> list[str]:
        """Bring the models that an earlier release stored up to date, and say what was done."""
        from kmeans_sql.commands.upgrade import upgrade

        return upgrade(self.engine, schema or self.schema)

    # Stored procedures

    def install(
        self,
        *,
        dims: int | None = None,
        model: str | None = None,
        keep_scaling: bool = False,
        schema: str | None = None,
    ) -> list[str]:
        """Install DIST and ST_KMEANS for `dims` columns, or a `model`'s refresh. Returns names."""
        from kmeans_sql.commands.install import install

        return install(self.engine, schema or self.schema, dims, model, keep_scaling)

    def uninstall(
        self, *, dims: int | None = None, model: str | None = None, schema: str | None = None
    ) -> list[str]:
        """Remove what `install` put in the schema, or only that of `dims` or `model`."""
        from kmeans_sql.commands.install import uninstall

        return uninstall(self.engine, schema or self.schema, dims, model)

    def sql_install(
        self,
        *,
        dialect: str | None = None,
        dims: int | None = None,
        model: str | None = None,
        keep_scaling: bool = False,
        schema: str | None = None,
    ) -> str:
        """The script that does what `install` does. The dialect defaults to the connection's."""
        from kmeans_sql.commands import install

        dialect = dialect or self.engine.dialect.name
        schema = schema or self.schema
        install.check_keep_scaling(model, keep_scaling)
        if model is None:
            return install.install_script(dialect, schema, dims)
        return install.model_script(self.engine, dialect, schema, dims, model, keep_scaling)

    def sql_uninstall(
        self,
        *,
        dialect: str | None = None,
        dims: int | None = None,
        model: str | None = None,
        schema: str | None = None,
    ) -> str:
        """The script that undoes the one of `sql_install`."""
        from kmeans_sql.commands.install import uninstall_script

        dialect = dialect or self.engine.dialect.name
        return uninstall_script(dialect, schema or self.schema, dims, model)

    def sql_steps(
        self, *, dialect: str | None = None, dims: int | None = None, k: int | None = None
    ) -> str:
        """The statements of one iteration."""
        from kmeans_sql.commands.install import steps_script

        return steps_script(dialect or self.engine.dialect.name, dims, k)

    def _request(
        self,
        model: str,
        controls: Controls,
        chosen: Mapping[str, Any],
        as_of: Day | None,
        soft: bool = False,
    ) -> Request:
        from kmeans_sql.commands.request import Request, Rows
        from kmeans_sql.store.models import find_model

        rows = Rows(**read_options(chosen), as_of=_optional("as_of", parsing.day, as_of))
        store, found = find_model(self.engine, controls.schema, model)
        return Request(store, found.usable(), rows, soft)

    def _with_rows(
        self,
        result: Fitted,
        controls: Controls,
        file: File | Frame = None,
        given: Mapping[str, Any] | None = None,
    ) -> Fitted:
        """The result with a way to its rows. Those of a `file` are read as they were `given`."""
        model = result.fitted

        def fetch(library: str) -> Any:
            from kmeans_sql.commands.fetch import fitted_rows, indexed_like, published_rows

            if result.version:
                return published_rows(self.engine, controls.schema, result, library)
            with open_input(self.engine, file, given or {}, orders=model.orders) as opened:
                rows = fitted_rows(opened.engine, model, library)
            return rows if model.definition.where or model.orders else indexed_like(rows, file)

        return dataclasses.replace(result, fetch=fetch)

    def _controls(self, schema: str | None, as_of: Day | None = None, **switches: Any) -> Controls:
        day = _business_date(as_of)
        return Controls(schema or self.schema, as_of=day, tuning=self.tuning, **switches)


def _optional(name: str, read: parsing.Reader, value: Any) -> Any:
    return None if value is None else read_value(name, read, value)


def _business_date(as_of: Day | None) -> datetime.date | None:
    return None if as_of is None else read_value("as_of", parsing.past_day, as_of)


def _seconds(timeout: float | None) -> float | None:
    return None if timeout is None else float(read_value("timeout", parsing.seconds, timeout))


def _within(engine: Engine, timeout: float | None) -> AbstractContextManager[None]:
    """Put every statement of a block under --timeout."""
    return engine.deadline.after(_seconds(timeout))


def _for_fit(controls: Controls, rows: Input, extras: Sequence[Extra]) -> Controls:
    """The controls of a fit. One of a file's rows writes no table."""
    return dataclasses.replace(controls, no_write=controls.no_write or rows.is_file, extras=extras)


def _noted(result: Result, rows: Input) -> Result:
    return dataclasses.replace(result, warnings=(*rows.notes, *result.warnings))


def _profiled(profile: Names | None, sums: Names | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    columns = read_value("profile", parsing.names, profile or ())
    return columns, read_value("sum", parsing.names, sums or ())


def _reading(command: str, given: Mapping[str, Any], file: File | Frame) -> FileOptions:
    """The reading options of a command that takes no other keywords."""
    rest = dict(given)
    reading = FileOptions.take(rest)
    if rest:
        raise InputError(f"{command} has no option {flag(next(iter(rest)))}.")
    if file is None:
        reading.require_file()
    return reading
