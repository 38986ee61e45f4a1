"""A model's versions: each published result, numbered and never changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from kmeans_sql import names, parsing
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.results import VersionEntry
from kmeans_sql.store.layout import Layout

#: The `group_id` of all clusters of a model that has no groups.
NO_GROUP = 0


class Segment(NamedTuple):
    """One cluster in one version."""

    label: str
    rows: int
    sse: float


#: By cluster number, in its order.
Segments = Mapping[int, Segment]


@dataclass(frozen=True)
class Stamp:
    """Which run makes the next version, and for which business date. None means today."""

    command: str
    run_id: str | None = None
    as_of: date | None = None
    #: Whether the user gave that date, so that no later result may have an earlier one.
    as_of_given: bool = False
    #: For a rollback, the version that it publishes again.
    restores: int | None = None

    @classmethod
    def after(
        cls, previous: "Version | None", command: str, run_id: str, as_of: date | None
    ) -> "Stamp":
        """The stamp of a run, whose --as-of must not lie before one that was given earlier."""
        given = [entry.as_of for entry in previous.log if entry.as_of_given] if previous else []
        if previous and as_of and given and as_of < max(given):
            raise InputError(
                f"--as-of {as_of} is before {max(given)}, the date of an earlier result of "
                f"{previous.model.name}. Give that date or a later one."
            )
        return cls(command, run_id, as_of, as_of is not None)

    def fields(self, number: int) -> dict[str, Any]:
        """What the stamp puts in the entry of the version with this number."""
        dated = {"as_of": self.as_of or parsing.today(), "published_at": datetime.now(UTC)}
        return {**vars(self), **dated, "version": number}


@dataclass(frozen=True)
class Version:
    """One published result: the model as it then was, and each cluster's size."""

    #: The entries of version 1 up to this one.
    log: tuple[VersionEntry, ...]
    model: Model
    layout: Layout
    segments: Segments
    #: The options in its definition that only a later kmeans-sql knows.
    unknown: tuple[str, ...] = ()
    #: Whether it was read from the tables of format 1, and is not stored as a version yet.
    awaits_upgrade: bool = False

    @property
    def entry(self) -> VersionEntry:
        """This version's own entry."""
        return self.log[-1]

    @property
    def number(self) -> int:
        """It counts from 1."""
        return len(self.log)

    @property
    def last_result(self) -> VersionEntry:
        """The latest entry for which rows were read, as they are not for a new label."""
        return next(entry for entry in reversed(self.log) if entry.command != "label")

    @property
    def fitted_at(self) -> datetime:
        """When these centres were found."""
        return self.log[self.entry.fitted_in - 1].published_at

    def has_fit_of(self, model: Model) -> bool:
        """Whether a model has the same scaling and centres, bit for bit."""
        own = self.model
        return (own.features, own.centers, own.ids) == (model.features, model.centers, model.ids)

    def usable(self) -> "Version":
        """This version, unless it means something that this kmeans-sql does not know."""
        if self.unknown:
            raise InputError(
                f"{self.model.name} was fitted with {', '.join(self.unknown)}, which this "
                "kmeans-sql does not have. Upgrade kmeans-sql."
            )
        return self


def cluster_named(given: str, segments: Segments, place: str) -> int:
    """The cluster that a user gives by its number or its label."""
    if given.isdecimal() and int(given) in segments:
        return int(given)
    ids = {segment.label: i for i, segment in segments.items()}
    if found := names.find(given, ids):
        return ids[found]
    raise InputError(
        f"{place} has no cluster {given}. Give a number from 1 to {len(segments)}, or a label, "
        f"such as {', '.join(list(ids)[:12])}."
    )


def in_force(log: Sequence[VersionEntry], day: date) -> VersionEntry | None:
    """The version that held at the end of a business date: the last one not dated later."""
    return next((entry for entry in reversed(log) if entry.as_of <= day), None)


def first_kept_day(as_of: date, history_days: int | str | None) -> date | None:
    """The first day of the history that a result of some date keeps, if it prunes any."""
    return as_of - timedelta(history_days) if isinstance(history_days, int) else None
