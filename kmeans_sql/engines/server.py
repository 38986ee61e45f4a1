"""Connections to database servers, by way of SQLAlchemy's URLs and pools."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy
from sqlalchemy.pool import NullPool, PoolProxiedConnection

from kmeans_sql.errors import BusyError, InputError


def connect(
    target: str | sqlalchemy.Engine, driver: str, defaults: dict[str, Any]
) -> tuple[PoolProxiedConnection, str]:
    """A connection through `driver`, such as postgresql+psycopg, and its URL without secrets.

    `defaults` are connection arguments that the URL may override.
    """
    url = parse_url(target) if isinstance(target, str) else target.url
    if isinstance(target, str) or driver != f"{target.name}+{target.driver}":
        arguments = {name: value for name, value in defaults.items() if name not in url.query}
        target = sqlalchemy.create_engine(
            url.set(drivername=driver), poolclass=NullPool, connect_args=arguments
        )
    location = public(url)
    try:
        return target.raw_connection(), location
    except (sqlalchemy.exc.DBAPIError, target.dialect.loaded_dbapi.Error) as failure:
        cause = conceal(str(getattr(failure, "orig", failure)).splitlines()[0], secrets(url))
        raise BusyError(f"Cannot connect to {location}: {cause}") from None


def parse_url(text: str) -> sqlalchemy.URL:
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
    return shown.render_as_string()


def secrets(url: sqlalchemy.URL) -> list[str]:
    given = [value for name, value in url.query.items() if "password" in name.lower()]
    return [str(secret) for secret in (url.password, *given) if secret]


def conceal(message: str, hidden: Iterable[str]) -> str:
    for secret in hidden:
        message = message.replace(secret, "***")
    return message
