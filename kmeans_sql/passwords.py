"""Keeping passwords out of what is shown, wherever in a URL or a query they stand."""

import re

# Inside a SQL string, the quotes around a value are doubled, and again for each further string.
_SETTING = re.compile(
    r"""(?i)(\b(?:ssl|pg)?(?:password|pwd)\s*=\s*)(?:('+)(?:\\.|[^'])+\2|[^\s']+)"""
)
_IN_URL = re.compile(r"(://[^\s/:@']*:)[^\s@']+(?=@)")


def without_passwords(text: str) -> str:
    """The text with *** for each `password=X`, and for the X of `scheme://user:X@host`."""
    return _IN_URL.sub(r"\1***", _SETTING.sub(r"\1***", text))
