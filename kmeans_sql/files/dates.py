"""The ways in which a file spells dates: those that need no option, and --date-format."""

import re
from contextlib import suppress
from functools import cache

import duckdb

from kmeans_sql.backends.duckdb.local import literal
from kmeans_sql.errors import InputError
from kmeans_sql.files.spellings import Spelling

_YEAR = "[1-9][0-9]{3}"
_MONTH = "(?:0?[1-9]|1[0-2])"
_DAY = "(?:0?[1-9]|[12][0-9]|3[01])"
_CLOCK = "[0-9]{1,2}:[0-9]{2}"
_TIME = rf"[ T]{_CLOCK}(?::[0-9]{{2}}(?:\.[0-9]{{1,6}}0*)?)?"
_ANY_TIME = f"(?: {_CLOCK}(?::[0-9]{{2}})?(?:[ \u202f]?[AaPp][Mm])?)?"
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M%p", " %I:%M:%S%p")
_YEAR_FIRST = f"{_YEAR}(?:-[0-9]{{2}}-[0-9]{{2}}|/[0-9]{{1,2}}/[0-9]{{1,2}})"
_ISO = f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}"


def _reordered(sql_type: str, time: str) -> list[Spelling]:
    """Dates with a full year and a 24-hour clock, which a cast reads faster than strptime."""

    def spelling(date: str, order: str, variant: str) -> Spelling:
        conversion = f"regexp_replace({{cell}}, '^([0-9]+).([0-9]+).([0-9]+)', '{order}')"
        return Spelling(sql_type, date + time, conversion, variant=variant)

    return [
        spelling(f"{_DAY}[-./]{_MONTH}[-./]{_YEAR}", r"\3-\2-\1", "day first"),
        spelling(f"{_MONTH}[-/]{_DAY}[-/]{_YEAR}", r"\3-\1-\2", "month first"),
    ]


def _parsed(date: str, formats: list[str], variant: str | None = None) -> list[Spelling]:
    """Dates that strptime reads once slashes part them, alone or with either clock."""
    text = "regexp_replace({cell}, '^(\\w+)\\W+(\\w+)\\W+', '\\1/\\2/')"
    text = f"regexp_replace({text}, '[ \u202f]([AaPp][Mm])$', '\\1')"
    timed = [each + time for each in formats for time in _TIME_FORMATS]
    return [
        Spelling("DATE", date, f"try_strptime({text}, {formats})", variant=variant),
        Spelling("TIMESTAMP", date + _ANY_TIME, f"try_strptime({text}, {timed})", variant=variant),
    ]


_ISO_DATES = (
    Spelling("DATE", _YEAR_FIRST),
    Spelling("TIMESTAMP", f"{_YEAR_FIRST}(?:{_TIME})?"),
    Spelling("TIMESTAMPTZ", f"{_ISO}{_TIME}(?:Z| UTC|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)"),
    *_parsed(_YEAR_FIRST, ["%Y/%m/%d"])[1:],
)
_NAMED = "[0-9]{1,2}[- ][A-Za-z]{3,9}[- ]"
_LOCAL_DATES = (
    *_reordered("DATE", ""),
    *_reordered("TIMESTAMP", f"(?:{_TIME})?"),
    *_parsed(f"{_DAY}[-./]{_MONTH}[-./]{_YEAR}", ["%d/%m/%Y"], "day first")[1:],
    *_parsed(f"{_MONTH}[-/]{_DAY}[-/]{_YEAR}", ["%m/%d/%Y"], "month first")[1:],
    *_parsed(f"{_DAY}/{_MONTH}/[0-9]{{2}}", ["%d/%m/%y"], "day first"),
    *_parsed(f"{_MONTH}/{_DAY}/[0-9]{{2}}", ["%m/%d/%y"], "month first"),
    *_parsed(f"{_NAMED}[0-9]{{2}}", ["%d/%b/%y", "%d/%B/%y"]),
    *_parsed(
        f"(?:{_NAMED}|[A-Za-z]{{3,9}} [0-9]{{1,2}}, ){_YEAR}",
        ["%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y"],
    ),
)
# Only for a column that must be dates: 10.11.12 may be a version, and the cast drops nanoseconds.
_LOOSE_DATES = (
    *_parsed(f"{_DAY}[.]{_MONTH}[.][0-9]{{2}}", ["%d/%m/%y"]),
    Spelling("TIMESTAMP", f"{_ISO}(?:[ T].*)?"),
)

#: 20240115, which is a whole number too.
DIGITS = Spelling(
    "DATE",
    "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]",
    "try_strptime({cell}, '%Y%m%d')",
)
_EXCEL = "TIMESTAMP '1899-12-30' + to_seconds(round(replace({cell}, ',', '.')::DOUBLE * 86400))"
#: What --date-format takes beside strptime's formats: Excel's days, and seconds since 1970.
SERIALS = {
    "excel": (
        Spelling("DATE", "[2-6][0-9]{4}", _EXCEL),
        Spelling("TIMESTAMP", "[2-6][0-9]{4}(?:[.,][0-9]+)?", _EXCEL),
    ),
    "unix": (Spelling("TIMESTAMP", "[1-9][0-9]{8,9}", "epoch_ms({cell}::BIGINT * 1000)"),),
}
#: The dates that look like numbers.
NUMERIC = (DIGITS, *SERIALS["excel"], *SERIALS["unix"])


def usual(date_format: str | None, *, demanded: bool) -> tuple[Spelling, ...]:
    """The spellings to try beside --date-format, which no guess at the order may contradict."""
    if date_format:
        return _ISO_DATES
    return (*_ISO_DATES, *_LOCAL_DATES, *(_LOOSE_DATES if demanded else ()))


def check_format(connection: duckdb.DuckDBPyConnection, date_format: str) -> None:
    """Refuse a --date-format that has no year, or that strptime does not understand."""
    if date_format in SERIALS:
        return
    if re.search("%[Yy]", date_format):
        with suppress(duckdb.Error):
            connection.execute(f"SELECT try_strptime('', {literal(date_format)})").fetchall()
            return
    raise InputError(
        f"--date-format is {date_format!r}. Give a format of strptime with a year, "
        "such as '%d/%m/%Y', or excel or unix."
    )


@cache
def formatted(date_format: str) -> Spelling:
    """Dates in a format of strptime's. A cell may lack the time, as at midnight."""
    day = re.sub(r"[ T]%[HI][^Yydmb]*$", "", date_format)
    formats = list(dict.fromkeys([date_format, day]))
    sql_type = "DATE"
    if re.search("%[zZ]", date_format):
        sql_type = "TIMESTAMPTZ"
    elif re.search("%[HIXc]", date_format):
        sql_type = "TIMESTAMP"
    listed = ", ".join(map(literal, formats)).replace("{", "{{").replace("}", "}}")
    pattern = "|".join(map(_pattern, formats))
    return Spelling(sql_type, pattern, f"try_strptime({{cell}}, [{listed}])")


def _pattern(date_format: str) -> str:
    """What the format's dates look like. DuckDB alone would read 24 under %Y as the year 24."""
    digits = "[0-9]{2}" if re.fullmatch("(?:%.)+", date_format) else "[0-9]{1,2}"
    known = {f"%{code}": digits for code in "dmHIMS"} | {"%Y": _YEAR, "%y": "[0-9]{2}", " ": " +"}
    return "".join(
        known.get(part) or (".+" if len(part) > 1 else re.escape(part))
        for part in re.findall("%-?.|.", date_format)
    )


def likely_formats(text: str) -> list[str]:
    """The values of --date-format that may read this text, for a message to offer."""
    for name, spellings in SERIALS.items():
        if spellings[-1].matches(text):
            return [name]
    found = re.fullmatch(r"(\d\d?)([-./])(\d\d?)\2(\d{4}|\d\d)((?:\D.*)?)", text)
    if not found:
        return []
    first, mark, second, year, time = found.groups()
    hour = "%I" if re.search("(?i)[ap]m", time) else "%H"
    for old, new in [
        (r"\d\d?:\d\d", f"{hour}:%M"),
        (r":\d\d", ":%S"),
        (r"\.\d+", ".%f"),
        (r"(?i)[ap]m", "%p"),
        (r"[-+]\d.*", "%z"),
    ]:
        time = re.sub(old, new, time, count=1)
    code = "%Y" if len(year) == 4 else "%y"
    orders = [
        (("%d", "%m", code), int(second) <= 12),
        (("%m", "%d", code), int(first) <= 12),
        (("%y", "%m", "%d"), code == "%y" and mark == "-" and int(second) <= 12),
    ]
    return [mark.join(order) + time for order, possible in orders if possible]
