"""The time limit of one command, kept by a thread that watches its statements."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kmeans_sql.errors import DatabaseError

#: Past the limit, a statement has this long to end before its connection is cut.
GRACE_SECONDS = 3


class Deadline:
    """A time limit. `cancel` stops the running statement, and `sever` cuts a dead connection."""

    def __init__(self, cancel: Callable[[], None], sever: Callable[[], None]) -> None:
        self._cancel = cancel
        self._sever = sever
        #: The limit in force.
        self.seconds: float | None = None
        self._passed = False
        self._running_since: float | None = None
        self._exempt = False
        self._cancelling = threading.Lock()

    @contextmanager
    def after(self, seconds: float | None) -> Iterator[None]:
        """Cancel the statements that still run so many seconds from now."""
        if seconds is None:
            yield
            return
        finished = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(seconds, finished), daemon=True)
        self.seconds = seconds
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()
            self.seconds = None
            self._passed = False

    @contextmanager
    def exempt(self) -> Iterator[None]:
        """Cancel nothing meanwhile: a commit, a rollback or the record of a failure must end."""
        with self._cancelling:
            before = self._exempt
            self._exempt = True
        try:
            yield
        finally:
            self._exempt = before

    @contextmanager
    def running(self) -> Iterator[None]:
        """Mark the time of one statement."""
        self._running_since = time.monotonic()
        try:
            yield
        finally:
            self._running_since = None

    def check(self) -> None:
        """Raise if the limit has passed."""
        if self._passed and not self._exempt:
            raise DatabaseError(
                f"Cancelled after {self.seconds:g} s; nothing was changed. Raise --timeout."
            )

    def _watch(self, seconds: float, finished: threading.Event) -> None:
        if finished.wait(seconds):
            return
        passed_at = time.monotonic()
        self._passed = True
        # Cancel again and again: a request that arrives just before its statement is lost.
        while not finished.is_set():
            with self._cancelling:
                if (since := self._running_since) is not None:
                    if time.monotonic() - max(since, passed_at) > GRACE_SECONDS:
                        self._sever()
                    if not self._exempt:
                        self._cancel()
            finished.wait(0.2)
