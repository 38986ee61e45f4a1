"""A pymssql connection that is encrypted, can be interrupted, and explains its errors."""

import os
import re
import selectors
import ssl
import threading
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import pymssql
import sqlalchemy

from kmeans_sql.backends import server
from kmeans_sql.backends.engine import Row, value_error
from kmeans_sql.backends.sqlserver import TSQL
from kmeans_sql.errors import BusyError, DatabaseError, InputError, KMeansError

_OPTIONS = ("encryption", "login_timeout", "appname")
_NEEDLESS = ("driver", "charset", "tds_version")
_ODBC_ENCRYPT = {"no": "request", "false": "request", "optional": "request", "strict": "strict"}
_LOOPBACK = (None, "localhost", "127.0.0.1", "::1")
_LOST = {596, 20003, 20004, 20006, 20017, 20047, 40197, 40613}
_BUSY = {1205, 1222, 3960, 3961, 10928, 10929, 40501}
_DEPENDED_ON = {547, 3726, 3729, 4922, 5074}
_TOO_LARGE = {191, 8621, 8623, 8631, 8632}
_READ_ONLY = 3906
#: Sources that one statement cannot copy to tempdb in one state, and what to do about them.
_UNCOPYABLE = {
    **dict.fromkeys(
        (41332, 41333),
        "A memory-optimized table cannot be read in one state with the database's settings. "
        "Turn READ_COMMITTED_SNAPSHOT on, or copy the rows to an ordinary table first.",
    ),
    7420: "A linked server cannot be read under SNAPSHOT. Copy its rows to a local table first.",
    458: "A typed xml column cannot be copied to tempdb. Leave it out of --keep, or cast it to "
    "plain xml in a view.",
}


@dataclass
class _Waiting:
    """What a connection shares with the callback that waits for its server."""

    stop: threading.Event = field(default_factory=threading.Event)
    socket: int | None = None


_waiting: ContextVar[_Waiting | None] = ContextVar("waiting", default=None)


class Connection:
    """A pymssql connection in autocommit mode.

    It is never returned to a pool, so that no setting outlives it.
    """

    def __init__(self, target: str | sqlalchemy.Engine) -> None:
        url = server.parse_url(target) if isinstance(target, str) else target.url
        if isinstance(target, str) or target.driver != "pymssql":
            url = url.set(query=options(url))
            target = url.render_as_string(hide_password=False)
            if url.query["encryption"] == "strict":
                _trust_system_certificates()
        try:
            opened = server.connect(target, "mssql+pymssql", {})
        except BusyError as error:
            raise _refusal(error, url) from None
        self._driver = opened.connection
        self.location = opened.location
        self._lent = opened.lent
        if self._lent:
            self._lent.detach()
        self._driver.autocommit(True)
        self._waiting = _Waiting()

    def send(self, sql: str) -> tuple[list[str], list[Row]]:
        """A batch's first column names and rows. If it returns none, its row count."""
        self._waiting.stop.clear()
        waiting = _waiting.set(self._waiting)
        try:
            cursor = self._driver.cursor(as_dict=False)
            cursor.execute(sql)
            names = [column[0] for column in cursor.description or ()]
            rows = cursor.fetchall() if names else [(cursor.rowcount,)]
            # A later statement's error is raised only when its result is read.
            while cursor.nextset():
                pass
            return names, rows
        except BaseException:
            with suppress(pymssql.Error, pymssql._mssql.MSSQLException):
                self._driver._conn.cancel()
            raise
        finally:
            _waiting.reset(waiting)

    def cancel(self) -> None:
        """Ask the waiting thread to cancel its statement, since FreeTDS is not thread-safe."""
        self._waiting.stop.set()

    def sever(self) -> None:
        """Cut the socket under a statement that the server does not answer."""
        if self._waiting.socket is not None:
            server.sever(self._waiting.socket)

    def close(self) -> None:
        """Close the connection, and take it out of any pool that lent it."""
        self._driver.close()
        if self._lent:
            self._lent.invalidate()

    def explain(self, failure: Exception) -> KMeansError:
        """Turn the driver's failure into one of our errors."""
        number, text = failure.args if len(failure.args) == 2 else (0, str(failure))
        message = _plain(text.decode(errors="replace") if isinstance(text, bytes) else text)
        if number in _LOST or isinstance(failure, pymssql.InterfaceError):
            return BusyError(f"Lost the connection to {self.location}: {message}. Try again.")
        if number in _BUSY:
            return BusyError(f"The server is busy ({message}). Try again later.")
        if number == _READ_ONLY:
            return InputError("The database is read-only. Use --no-write, or another --url.")
        if number in _DEPENDED_ON:
            return InputError(f"{message}. Change or drop it, or use another --model.")
        if number in _TOO_LARGE:
            return InputError(
                f"SQL Server cannot compile a statement this large (error {number}). "
                "Lower --k or use fewer --cols."
            )
        if number in _UNCOPYABLE:
            return InputError(_UNCOPYABLE[number])
        if number in TSQL.duplicate:
            return value_error(InputError, f"{message}. Mend the source, or drop that constraint.")
        return (
            value_error(InputError, message) if number in TSQL.bad_value else DatabaseError(message)
        )


def _trust_system_certificates() -> None:
    """Point pymssql's own OpenSSL at them. It looks only where Red Hat keeps them."""
    if found := ssl.get_default_verify_paths().cafile:
        os.environ.setdefault("SSL_CERT_FILE", found)


def options(url: sqlalchemy.URL) -> dict[str, Any]:
    """pymssql's arguments for a URL, which may be written for an ODBC driver."""
    # Left to itself, FreeTDS encrypts only the login.
    encryption = "request" if url.host in _LOOPBACK else "require"
    found: dict[str, Any] = {
        "encryption": encryption,
        "login_timeout": "10",
        "appname": "kmeans-sql",
    }
    for name, value in url.query.items():
        key = name.lower()
        word = str(value).lower()
        if key in _OPTIONS:
            found[key] = value
        elif key == "encrypt":
            found["encryption"] = _ODBC_ENCRYPT.get(word, "require")
        elif (key, word) == ("applicationintent", "readonly"):
            found["read_only"] = "1"
        elif key not in _NEEDLESS and (key, word) != ("trustservercertificate", "yes"):
            raise InputError(
                f"The URL's option {name} is not supported. Write "
                f"mssql://user:password@host:port/database, with any of {', '.join(_OPTIONS)}."
            )
    if found["encryption"] not in ("off", "request", "require", "strict"):
        raise InputError("The URL's encryption must be off, request, require or strict.")
    if not str(found["login_timeout"]).isdigit():
        raise InputError("The URL's login_timeout must be a whole number of seconds.")
    return found


def _refusal(error: BusyError, url: sqlalchemy.URL) -> BusyError:
    """A failed connection's error, which quotes pymssql's tuple of a number and a log."""
    found = re.fullmatch(r"""(.*?): \(+\d+, b?["'](.*)["']\),?\)?""", str(error))
    if not found:
        return error
    cause = _plain(found[2].replace("\\n", "\n").replace("\\'", "'"))
    if "connection failed" in cause and url.query.get("encryption") == "require":
        cause += ". If the server has no TLS, add ?encryption=off to the URL"
    return BusyError(f"{found[1]}: {cause}.")


def _plain(log: str) -> str:
    """The server's message, or FreeTDS's if the server sent none."""
    parts = re.split(r"DB-Lib error message \d+, severity \d+:\n", log)
    return next((part.strip().splitlines()[0].rstrip(".") for part in parts if part.strip()), log)


def _wait(socket: int) -> None:
    """Wait for the server here rather than in FreeTDS, where Ctrl-C and `cancel` go unseen."""
    if (waiting := _waiting.get()) is None:
        if _their_wait:
            _their_wait(socket)
        return
    waiting.socket = socket
    with selectors.DefaultSelector() as selector:
        selector.register(socket, selectors.EVENT_READ)
        while not selector.select(0.1):
            if waiting.stop.is_set():
                raise pymssql.OperationalError(0, "The statement was cancelled")


# There is one callback for the whole process. Other connections keep the one that they had.
_their_wait = getattr(pymssql._mssql, "wait_callback", None)


pymssql.set_wait_callback(_wait)
