"""The driver's assignment for a k that is known only when a procedure runs.

`assign.sql` spells out every centre, which is what makes it fast. So it is rendered for two
stand-ins, and each pair of copies becomes one part in braces, with `?` for the centre's number:

    CASE WHEN s1 <= reach THEN 1 WHEN s2 <= reach THEN 2 END
    CASE {WHEN s? <= reach THEN ?} END

A procedure joins k copies of each part with spaces, and drops the comma that may end the last.
Where the centres are listed from the last to the first, their number is `!` instead.
"""

import re

FIRST = "\x01"
STAND_INS = (FIRST, "\x02")


def as_pattern(sql: str) -> str:
    """A statement about the two stand-ins, as a pattern for any number of centres."""
    pattern = ""
    while FIRST in sql:
        one, other = sorted(STAND_INS, key=sql.index)
        start, second = sql.index(one), sql.index(other)
        end = sql.rindex(one, 0, second) + 1
        # What lies between two copies closes the first, separates them and opens the second.
        closing, separator, opening = re.split(r"(,\s*|\s+)", sql[end:second], maxsplit=1)
        part = opening + sql[start:end] + closing
        before, found, sql = sql.partition(part + separator + part.replace(one, other))
        assert found, "assign.sql must say the same of each centre"
        number = "?" if one == FIRST else "!"
        pattern += before + "{" + part.replace(one, number) + separator.strip() + "}"
    return pattern + sql
