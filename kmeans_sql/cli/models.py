"""The commands that look after models, from `models` and `show` to `drop` and `upgrade`."""

from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import click

from kmeans_sql.cli.session import Session, cli, with_session
from kmeans_sql.errors import InputError
from kmeans_sql.options import Definition, as_typed, flag
from kmeans_sql.results.printing import describe_clusters
from kmeans_sql.results.text import shown, table

if TYPE_CHECKING:
    from kmeans_sql.results import StoredModel, VersionEntry


@cli.command()
@with_session
def models(session: Session) -> None:
    """List the stored models.

    \b
    Example:
      kmeans-sql models
    """
    with session.connect(read_only=True) as db:
        found = db.models()
    header = ["model", "source", "k", "rows", "fitted (UTC)", "last run"]
    rows = [
        [m.model, m.definition.get("table", "a query"), m.k, m.rows, _time(m.fitted_at), m.status]
        for m in found
    ]
    session.show(
        {"models": [model.to_dict() for model in found]},
        table(header, rows) if rows else "There are no models. Fit one with `run`.",
    )


@cli.command()
@click.argument("model")
@with_session
def show(session: Session, model: str) -> None:
    """Show a model's clusters, definition and tables.

    \b
    Example:
      kmeans-sql show PERFIL
    """
    with session.connect(read_only=True) as db:
        found = db.show(model)
    session.show(found.to_dict(), _describe(found))


@cli.command()
@click.argument("model", required=False)
@click.option("--limit", metavar="N", help="Only the latest N runs.")
@with_session
def runs(session: Session, model: str | None, limit: int | None) -> None:
    """List the runs of a model, or of all, and how they ended.

    \b
    Example:
      kmeans-sql runs PERFIL --limit 7
    """
    with session.connect(read_only=True) as db:
        found = db.runs(model, limit=limit)
    header = ["started (UTC)", "model", "command", "status", "version", "as of"]
    header += ["rows", "moved", "new", "gone", "note"]
    rows = [
        [
            *(_time(run.started_at), run.model, run.command, run.status, run.version, run.as_of),
            *(run.fitted_rows, run.moved_rows, run.new_rows, run.gone_rows),
            (run.message or "").replace("\n", " "),
        ]
        for run in found
    ]
    session.show({"runs": [asdict(run) for run in found]}, table(header, rows))


@cli.command()
@click.argument("model")
@with_session
def versions(session: Session, model: str) -> None:
    """List the versions of a model, the latest first.

    \b
    Example:
      kmeans-sql versions PERFIL
    """
    with session.connect(read_only=True) as db:
        found = db.versions(model)
    header = ["version", "as of", "published (UTC)", "command", "rows", "centres of", "restores"]
    rows = [
        [
            v.version,
            v.as_of,
            _time(v.published_at),
            v.command,
            v.fitted_rows,
            v.fitted_in,
            v.restores,
        ]
        for v in found
    ]
    session.show({"versions": [asdict(entry) for entry in found]}, table(header, rows))


@cli.command()
@click.argument("model")
@click.argument("cluster")
@click.argument("label")
@with_session
def label(session: Session, model: str, cluster: str, label: str) -> None:
    """Rename a cluster in the model and in its tables.

    CLUSTER is its number or its present label.

    \b
    Example:
      kmeans-sql label PERFIL 2 "Prata"
    """
    with session.connect() as db:
        found = db.label(model, cluster, label)
    session.show(found.to_dict(), _describe(found))


@cli.command()
@click.argument("model")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_session
def drop(session: Session, model: str, yes: bool) -> None:
    """Remove a model, its versions, its history and the tables that it wrote.

    \b
    Example:
      kmeans-sql drop PERFIL --yes
    """
    with session.connect(read_only=True) as db:
        tables = db.drop(model, yes=False)
        history = db.versions(model)
    if not yes:
        _confirm(f"Drop {_belongings(model, tables, history)}? This cannot be undone.")
    with session.connect() as db:
        tables = db.drop(model)
    dropped = {"model": model, "dropped": tables, "versions": len(history)}
    session.show(dropped, f"Dropped {_belongings(model, tables, history)}.")


@cli.command()
@with_session
def upgrade(session: Session) -> None:
    """Bring the models of an earlier release up to date, with their tables and procedures.

    \b
    Example:
      kmeans-sql upgrade
    """
    with session.connect() as db:
        notes = db.upgrade()
    session.show({"notes": notes}, "\n".join([*notes, "The models are up to date."]))


def _confirm(question: str) -> None:
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        agreed = False
    if not agreed:
        raise InputError("Nothing was dropped. Answer y, or pass --yes.")


def _belongings(model: str, tables: list[str], history: list["VersionEntry"]) -> str:
    parts = [f"the model {model}"]
    if len(history) > 1:
        since = min(entry.as_of for entry in history)
        parts.append(f"its history of {len(history):,} versions since {since}")
    if tables:
        parts.append(f"its tables {', '.join(tables)}")
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def _describe(model: "StoredModel") -> str:
    options = (f"{flag(name)} {as_typed(value)}" for name, value in model.definition.items())
    return "\n".join(
        [
            describe_clusters(model.clusters, Definition(**model.definition)),
            "",
            f"Options:   {shown(' '.join(options))}",
            f"Key:       {', '.join(model.key) or 'none'}",
            f"Fitted:    {model.rows:,} rows at {_time(model.fitted_at)} UTC",
            f"Version:   {model.version}, as of {model.as_of}",
            f"Last run:  {model.status}",
            f"In use:    {'yes' if model.in_use else 'no'}",
            f"Tables:    {', '.join(model.tables) or 'none'}",
        ]
    )
