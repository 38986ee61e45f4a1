"""Connections to database servers, by way of SQLAlchemy's URLs and pools."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import sqlalchemy
from sqlalchemy.pool import PoolProxiedConnection

from kmeans_sql.errors import BusyError, InputError, conceal, without_passwords


@dataclass(frozen=True)
class Opened:
    """A driver's connection, its URL without secrets, and its place in a pool if it was lent."""

    connection: Any
    location: str
    lent: PoolProxiedConnection | None = None


def connect(target: str | sqlalchemy.Engine, driver: str, defaults: dict[str, Any]) -> Opened:
    """Connect through `driver`, such as postgresql+psycopg.

    `defaults` are connection arguments that the URL may override.
    """
    url = parse_url(target) if isinstance(target, str) else target.url
    dialect = sqlalchemy.create_engine(url.set(drivername=driver)).dialect
    location = public(url)
    try:
        if not isinstance(target, str) and driver == f"{target.name}+{target.driver}":
            lent = target.raw_connection()
            return Opened(lent.driver_connection, location, lent)
        # A pool would first question the server, with no time limit, and reject odd answers.
        arguments, options = dialect.create_connect_args(url)
        return Opened(dialect.connect(*arguments, **{**defaults, **options}), location)
    except (sqlalchemy.exc.DBAPIError, dialect.loaded_dbapi.Error) as failure:
        cause = conceal(str(getattr(failure, "orig", failure)).splitlines()[0], secrets(url))
        raise BusyError(f"Cannot connect to {location}: {cause}") from None
    except (AssertionError, AttributeError, TypeError) as failure:
        raise InputError(
            f"SQLAlchemy cannot use {location} ({failure}). Pass the URL in place of the Engine."
        ) from None


def sever(descriptor: int) -> None:
    """Shut a driver's socket, so that whoever waits on it finds the connection lost."""
    with suppress(OSError), socket.socket(fileno=socket.dup(descriptor)) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


def parse_url(text: str) -> sqlalchemy.URL:
    """Read a server's URL. The error for a bad one does not repeat its password."""
    try:
        url = sqlalchemy.make_url(text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        url = None
    # An unescaped @ in the password would otherwise be shown as part of the host or database.
    if url is None or "@" in f"{url.host}{url.database}":
        raise InputError(
            "Cannot read the URL. Write scheme://user:password@host:port/database, "
            "with any @ in the password as %40."
        )
    return url


def public(url: sqlalchemy.URL) -> str:
    """The URL without its password and its query, which can hold one too."""
    shown = sqlalchemy.URL.create(
        url.get_backend_name(), url.username, None, url.host, url.port, url.database
    )
    return without_passwords(unquote(shown.render_as_string()))


def secrets(url: sqlalchemy.URL) -> list[str]:
    """The passwords that a URL holds."""
    given = [value for name, value in url.query.items() if "password" in name.lower()]
    return [str(secret) for secret in (url.password, *given) if secret]
