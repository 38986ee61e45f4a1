"""`job`: for each model of a TOML file, a fit the first time and then a refresh."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from kmeans_sql import names, parsing
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls, saving
from kmeans_sql.commands.refresh import refresh, renewal
from kmeans_sql.commands.rfm import on_customers, parse_rfm, rfm
from kmeans_sql.commands.run import differences, inherit, look_up, run, share_source
from kmeans_sql.data.dataset import Renewal
from kmeans_sql.errors import InputError, KMeansError
from kmeans_sql.model import Model
from kmeans_sql.options import OPTIONS, POLICIES, Definition, Orders, read_value
from kmeans_sql.parsing import File
from kmeans_sql.publish.numbering import resolve_numbering
from kmeans_sql.results import Refreshed, Result
from kmeans_sql.rfm.orders import OrderTable
from kmeans_sql.store.models import open_store
from kmeans_sql.store.runs import logged_run, status_of

_RENEWING = {"rescale", "keep_scaling", "frozen"}
#: A model with these keys is one of `rfm`.
_ORDER_KEYS = ("customer", "date", "amount", "order", "window", "timezone")


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


#: What a model's table may hold besides its definition. At the top, they apply to every model.
SETTINGS: dict[str, parsing.Reader] = {
    "schema": parsing.text,
    "timeout": parsing.seconds,
    "rescale": _switch,
    "keep_scaling": _switch,
    "frozen": _switch,
    "as_of": parsing.past_day,
    "replace": _switch,
    "force": _switch,
}


#: The files that a model saves. Their paths count from the job's file.
FILES = ("export", "plot")


@dataclass(frozen=True)
class Task:
    """One model of a job file."""

    model: str
    #: For a model of `rfm`, its source is still that of the `orders`.
    definition: Definition
    orders: Orders | None
    settings: dict[str, Any]
    files: dict[str, str]


@dataclass(frozen=True)
class JobFile:
    """A TOML file of models to fit or refresh."""

    path: Path
    #: As it is written, with its variables.
    url: str | None
    tasks: tuple[Task, ...]

    @classmethod
    def read(cls, path: File) -> Self:
        """Check all of the file, without connecting."""
        path = parsing.path(path)
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
            document = {key.replace("-", "_"): value for key, value in document.items()}
            _check_keys(document, ["url", "models", *SETTINGS])
            url = document.pop("url", None)
            models = document.pop("models", None)
            if not isinstance(url, str | None):
                raise InputError("Put the url in quotes.")
            if not isinstance(models, dict) or not models:
                raise InputError("Add a table [models.NAME] with the options of `run`.")
            if len({name.lower() for name in models}) < len(models):
                raise InputError("Two models have names that differ only in case. Rename one.")
            shared = _settings(document)
            return cls(path, url, tuple(_task(n, keys, shared) for n, keys in models.items()))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"Cannot read {path}. Save it as UTF-8.") from None
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise InputError(f"{path}: {error}") from None

    def target(self, given: str | None) -> str:
        """The option, else the file's URL, else the environment's. There is no default file."""
        if not given and self.url:
            url = re.sub(r"\$\{(\w+)\}", self._variable, self.url)
            return url if re.match(r"[\w+]{2,}:", url) else str(self.locate(url))
        if url_given := given or os.environ.get("KMEANS_SQL_URL"):
            return url_given
        raise InputError(
            f"A job needs a database. Set url in {self.path}, or use --url or KMEANS_SQL_URL."
        )

    def saved_by(self, task: Task) -> tuple[Path | None, Path | None]:
        """The paths of a model's export and plot."""
        return self.locate(task.files.get("export")), self.locate(task.files.get("plot"))

    def locate(self, path: str | None) -> Path | None:
        """A scheduler starts in a folder of its own, so a path counts from the file."""
        return self.path.parent / parsing.path(path) if path else None

    def _variable(self, found: re.Match[str]) -> str:
        value = os.environ.get(found[1])
        if not value:
            raise InputError(f"{self.path} uses the variable {found[1]}, which is not set.")
        before = found.string[: found.start()]
        after = found.string[found.end() :]
        return quote(value, safe="") if "://" in before and "@" in after else value


def _task(name: str, keys: Any, shared: Mapping[str, Any]) -> Task:
    try:
        if not isinstance(keys, dict):
            raise InputError("It must be a table. Put the options under [models.NAME].")
        given = {key.replace("-", "_"): value for key, value in keys.items()}
        if len(given) < len(keys):
            raise InputError("An option is given twice, with - and with _. Remove one.")
        _check_keys(given, [*OPTIONS, *SETTINGS, *FILES, *_ORDER_KEYS])
        if given.setdefault("model", name) != name:
            raise InputError("The heading names the model. Remove the key model.")
        orders = _orders(given)
        options = {n: value for n, value in given.items() if n in OPTIONS}
        definition = parse_rfm(options) if orders else Definition.parse(options)
        k = len(definition.centers) or definition.k
        if k is None:
            raise InputError('Give the number of clusters as k, or k = "auto".')
        resolve_numbering(definition, k if isinstance(k, int) else None)
        files = {n: read_value(n, parsing.text, given[n]) for n in FILES if n in given}
        settings = {**shared, **_settings(given)}
        renewal(**{n: settings.get(n, False) for n in _RENEWING})
        return Task(name, definition, orders, settings, files)
    except InputError as error:
        raise InputError(f"[models.{name}]: {error}") from None


def _orders(given: Mapping[str, Any]) -> Orders | None:
    if not given.keys() & set(_ORDER_KEYS):
        return None
    if missing := [name for name in _ORDER_KEYS[:3] if name not in given]:
        raise InputError(f"A model of rfm needs customer, date and amount. Add {missing[0]}.")
    # In a job, as_of is the date of one night.
    return Orders.parse({**given, "as_of": None})


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    return {n: read_value(n, read, given[n]) for n, read in SETTINGS.items() if n in given}


def _check_keys(given: Mapping[str, Any], known: Collection[str]) -> None:
    for key in given:
        if key not in known:
            raise names.unknown(key, known, "key")


@dataclass(frozen=True)
class JobStep:
    """How one model fared: it has a result or an error."""

    model: str
    result: Result | None = None
    error: KMeansError | None = None

    @property
    def exit_code(self) -> int:
        """The code with which this model's own command would have ended."""
        return self.error.exit_code if self.error else 0

    def to_dict(self) -> dict[str, Any]:
        """The object that --json prints."""
        status = status_of(self.error) if self.error else "succeeded"
        line = {"model": self.model, "status": status, "exit_code": self.exit_code}
        if self.result is None:
            return {**line, "error": str(self.error)}
        command = "refresh" if isinstance(self.result, Refreshed) else "run"
        return {**line, "command": command, **self.result.to_dict()}


def job(
    engine: Engine, file: JobFile, defaults: Controls, overrides: Mapping[str, Any]
) -> Iterator[JobStep]:
    """Fit or refresh each model in turn. `overrides` beat the file, which beats `defaults`."""
    for task in file.tasks:
        # Only to refuse a bad path before any model is touched.
        with saving(engine, *file.saved_by(task)):
            pass
    for task in file.tasks:
        settings = {**task.settings, **overrides}
        if overrides.keys() & _RENEWING:
            settings |= {name: name in overrides for name in _RENEWING}
        renewing = {name: settings.pop(name, False) for name in _RENEWING}
        try:
            with (
                engine.deadline.after(settings.pop("timeout", None)),
                saving(engine, *file.saved_by(task)) as files,
            ):
                controls = replace(defaults, **settings, extras=files.extras, in_use=True)
                result = _advance(engine, task, controls, renewal(**renewing))
            step = JobStep(task.model, files.noted(result))
        except KMeansError as error:
            step = JobStep(task.model, error=error)
        yield step


def _advance(engine: Engine, task: Task, controls: Controls, renew: Renewal) -> Result:
    store = open_store(engine, controls.schema)
    latest = store and store.load(store.spelling(task.model))
    if not store or not latest:
        return _fit(engine, task, controls)
    stored = latest.model
    try:
        changes = _changes(engine, task, stored)
        if changes and not controls.replace:
            raise InputError(
                f"The file would change the model {stored.name}: {'; '.join(changes)}.\n"
                "Run the job once with --replace, or give the model another name."
            )
    except KMeansError:
        # No refresh has begun, but `runs` must show that the night was missed.
        with logged_run(store, stored.name, "refresh"):
            raise
    if changes:
        return _fit(engine, task, controls)
    policies = {name: value for name, value in task.definition.given().items() if name in POLICIES}
    return refresh(engine, task.model, controls, renew, policies)


def _fit(engine: Engine, task: Task, controls: Controls) -> Result:
    if task.orders:
        return rfm(engine, task.orders, task.definition, controls)
    return run(engine, task.definition, controls)


def _changes(engine: Engine, task: Task, stored: Model) -> list[str]:
    definition = task.definition
    if task.orders:
        table = OrderTable.find(engine, task.orders)
        definition = on_customers(definition, table)
        if stored.orders:
            # The file has no say in the stored reference day, nor in how the query is written.
            orders = replace(table.orders, as_of=stored.orders.as_of)
            if orders != stored.orders:
                return differences(stored.orders, orders)
            definition = replace(definition, query=stored.definition.query)
    _, definition = look_up(engine, definition)
    if definition.k == "auto":
        definition = replace(definition, k=stored.k)
    related = share_source(definition, stored.definition)
    return differences(stored.definition, inherit(definition, stored, True, related))
