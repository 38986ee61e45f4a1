"""How a command runs, as opposed to what its model is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kmeans_sql.options import Definition
from kmeans_sql.results.result import Result

if TYPE_CHECKING:
    from kmeans_sql.results.publish import Outcome

#: Called with the finished result while its rows can still be read, before the commit.
Extra = Callable[["Outcome", Result], None]


@dataclass(frozen=True)
class Controls:
    """The options of one run that are no part of its model."""

    schema: str | None = None
    replace: bool = False
    no_write: bool = False
    force: bool = False
    extras: Sequence[Extra] = ()
    #: Marks the model as in use, as a job does.
    in_use: bool = False
    #: Whether an earlier definition reads the same rows, where equal SQL is too strict a test.
    same_source: Callable[[Definition], bool] | None = None
