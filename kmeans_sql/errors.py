"""The errors that users are expected to meet, each with its exit code and no password in it."""

import re
from collections.abc import Iterable

# Inside a SQL string, the quotes around a value are doubled, and again for each further string.
_SETTING = re.compile(
    r"""(?i)(\b(?:ssl|pg)?(?:password|pwd)\s*=\s*)(?:('+)(?:\\.|[^'])+\2|[^\s']+)"""
)
_IN_URL = re.compile(r"(://[^\s/:@']*:)[^\s@']+(?=@)")


def without_passwords(text: str) -> str:
    """The text with *** for each `password=X`, and for the X of `scheme://user:X@host`."""
    return _IN_URL.sub(r"\1***", _SETTING.sub(r"\1***", text))


def conceal(message: str, hidden: Iterable[str]) -> str:
    """The message with *** for each of the hidden texts."""
    for secret in hidden:
        message = message.replace(secret, "***")
    return message


class KMeansError(Exception):
    """Base of every expected error. Its message gives the cause and the fix.

    `recorded` stands for it in the record of runs, if the message quotes a value of some row.
    """

    exit_code = 1

    def __init__(self, message: str = "", recorded: str | None = None) -> None:
        super().__init__(without_passwords(message))
        self.recorded = without_passwords(recorded or message).partition("\n")[0]


class DatabaseError(KMeansError):
    """The database refused or failed a statement, which `sql` holds."""

    sql: str | None = None


class InputError(KMeansError):
    """Wrong usage or unusable data."""

    exit_code = 2


class TooFewPointsError(InputError):
    """The source has fewer distinct usable points than there are clusters."""


class BusyError(KMeansError):
    """Try again later: there is no connection, or another run holds the model."""

    exit_code = 3


class GateError(KMeansError):
    """A gate refused the result, so nothing was published."""

    exit_code = 4
