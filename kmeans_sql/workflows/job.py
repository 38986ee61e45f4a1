"""`job`: for each model of a file, a fit the first time and then a refresh."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from kmeans_sql.data.dataset import Renewal
from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import InputError, KMeansError
from kmeans_sql.model import Model
from kmeans_sql.options import GATES, Definition
from kmeans_sql.results.journal import journal, status_of
from kmeans_sql.results.refreshed import Refreshed
from kmeans_sql.results.result import Result
from kmeans_sql.results.store import open_store
from kmeans_sql.results.succession import differences, share_source, succeed
from kmeans_sql.workflows.controls import Controls
from kmeans_sql.workflows.job_file import JobFile
from kmeans_sql.workflows.refresh import refresh, renewal
from kmeans_sql.workflows.run import look_up, run
from kmeans_sql.workflows.saving import saving

_RENEWING = {"rescale", "keep_scaling"}


@dataclass(frozen=True)
class Step:
    """How one model fared: it has a result or an error."""

    model: str
    result: Result | None = None
    error: KMeansError | None = None

    @property
    def exit_code(self) -> int:
        return self.error.exit_code if self.error else 0

    def to_dict(self) -> dict[str, Any]:
        status = status_of(self.error) if self.error else "succeeded"
        line = {"model": self.model, "status": status, "exit_code": self.exit_code}
        if self.result is None:
            return {**line, "error": str(self.error)}
        command = "refresh" if isinstance(self.result, Refreshed) else "run"
        return {**line, "command": command, **self.result.to_dict()}


def job(
    engine: Engine, file: JobFile, schema: str | None, overrides: Mapping[str, Any]
) -> Iterator[Step]:
    """`overrides` are settings that go before the file's, and `schema` comes after them."""
    for task in file.tasks:
        # Only to refuse a bad path before any model is touched.
        with saving(engine, *file.saved_by(task)):
            pass
    for task in file.tasks:
        settings = {"schema": schema, **task.settings, **overrides}
        if overrides.keys() & _RENEWING:
            settings |= {name: name in overrides for name in _RENEWING}
        renewing = {name: settings.pop(name, False) for name in _RENEWING}
        try:
            with (
                engine.deadline.after(settings.pop("timeout", None)),
                saving(engine, *file.saved_by(task)) as files,
            ):
                controls = Controls(**settings, extras=files.extras, in_use=True)
                result = _advance(
                    engine, task.model, task.definition, controls, renewal(**renewing)
                )
            step = Step(task.model, files.noted(result))
        except KMeansError as error:
            step = Step(task.model, error=error)
        yield step


def _advance(
    engine: Engine, name: str, definition: Definition, controls: Controls, renew: Renewal
) -> Result:
    store = open_store(engine, controls.schema)
    stored = store and store.load(store.spelling(name))
    if not store or not stored:
        return run(engine, definition, controls)
    try:
        changes = _changes(engine, definition, stored)
        if changes and not controls.replace:
            raise InputError(
                f"The file would change the model {stored.name}: {'; '.join(changes)}.\n"
                "Run the job once with --replace, or give the model another name."
            )
    except KMeansError:
        # No refresh has begun, but `runs` must show that the night was missed.
        with journal(store, stored.name, "refresh"):
            raise
    if changes:
        return run(engine, definition, controls)
    gates = {gate: value for gate, value in definition.given().items() if gate in GATES}
    return refresh(engine, name, controls, renew, gates)


def _changes(engine: Engine, definition: Definition, stored: Model) -> list[str]:
    _, definition = look_up(engine, definition)
    if definition.k == "auto":
        definition = replace(definition, k=stored.k)
    related = share_source(definition, stored.definition)
    return differences(stored.definition, succeed(definition, stored, True, related))
