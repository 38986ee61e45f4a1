"""The commands that look after models: `models`, `show`, `runs`, `label`, `drop` and `report`."""

from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from kmeans_sql.cli.options import timeout_option
from kmeans_sql.cli.printing import describe_clusters, shown, table
from kmeans_sql.cli.session import Session, cli, with_session
from kmeans_sql.errors import InputError
from kmeans_sql.options import as_typed, flag

if TYPE_CHECKING:
    from kmeans_sql.results import StoredModel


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
    header = ["started (UTC)", "model", "command", "status", "rows", "moved", "new", "gone", "note"]
    rows = [
        [
            *(_time(run.started_at), run.model, run.command, run.status, run.fitted_rows),
            *(run.moved_rows, run.new_rows, run.gone_rows, (run.message or "").replace("\n", " ")),
        ]
        for run in found
    ]
    session.show({"runs": [asdict(run) for run in found]}, table(header, rows))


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
    """Remove a model, its runs and the tables that it wrote.

    \b
    Example:
      kmeans-sql drop PERFIL --yes
    """
    if not yes:
        with session.connect(read_only=True) as db:
            tables = db.drop(model, yes=False)
        _confirm(f"Drop {_belongings(model, tables)}?")
    with session.connect() as db:
        tables = db.drop(model)
    session.show({"model": model, "dropped": tables}, f"Dropped {_belongings(model, tables)}.")


def _confirm(question: str) -> None:
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        agreed = False
    if not agreed:
        raise InputError("Nothing was dropped. Answer y, or pass --yes.")


def _belongings(model: str, tables: list[str]) -> str:
    if not tables:
        return f"the model {model}"
    return f"the model {model} and its tables {', '.join(tables)}"


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def _describe(model: "StoredModel") -> str:
    options = (f"{flag(name)} {as_typed(value)}" for name, value in model.definition.items())
    return "\n".join(
        [
            describe_clusters(model.clusters),
            "",
            f"Options:   {shown(' '.join(options))}",
            f"Key:       {', '.join(model.key) or 'none'}",
            f"Fitted:    {model.rows:,} rows at {_time(model.fitted_at)} UTC",
            f"Last run:  {model.status}",
            f"In use:    {'yes' if model.in_use else 'no'}",
            f"Tables:    {', '.join(model.tables) or 'none'}",
        ]
    )


@cli.command()
@click.argument("model")
@click.option("--out", required=True, metavar="FILE.html", help="The file to write.")
@timeout_option
@with_session
def report(session: Session, **options: Any) -> None:
    """Describe a model's segments in one offline HTML file.

    \b
    Example:
      kmeans-sql report PERFIL --out perfil.html
    """
    with session.connect(read_only=True) as db:
        written = db.report(**options)
    session.show(written.to_dict(), f"Wrote the report on {written.model} to {written.out}")
