"""What a report says about time: sizes by business date, and the flows between two dates."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from kmeans_sql.errors import InputError
from kmeans_sql.history.past import Past, check_span
from kmeans_sql.publish.moves import Flows
from kmeans_sql.publish.tables import Output
from kmeans_sql.results import Flow, Share
from kmeans_sql.store.versions import Version, in_force

#: --since and --until, each of which may be left out.
Days = tuple[date | None, date | None]
MAX_DATES = 31


@dataclass(frozen=True)
class Day:
    """The segments at the end of one business date, under that date's labels."""

    date: date
    segments: Sequence[Share]

    @property
    def labels(self) -> list[str]:
        """The segments' labels, in their order."""
        return [segment.label for segment in self.segments]

    @property
    def rows(self) -> int:
        """The rows of all segments."""
        return sum(segment.size for segment in self.segments)


@dataclass(frozen=True)
class Crossing:
    """Where each segment's keys of one date were on a later one."""

    since: Day
    until: Day
    flows: Sequence[Flow]

    @cached_property
    def _counts(self) -> Flows:
        return {(flow.from_id, flow.to_id): flow.rows for flow in self.flows}

    def moved(self, origin: int | None, destination: int | None) -> int:
        """The keys that went from one cluster to another. None is no cluster."""
        return self._counts.get((origin, destination), 0)

    def stayed(self, segment: Share) -> int:
        """The keys of an earlier segment that are still in it."""
        return segment.size - sum(f.rows for f in self.flows if f.from_id == segment.id)

    @property
    def changed(self) -> int:
        """The keys that had a segment on both dates, and not the same one."""
        return sum(flow.rows for flow in self.flows if flow.from_id and flow.to_id)


@dataclass(frozen=True)
class Timeline:
    """The latest dates that have a result, the newest first, and the flows across them."""

    days: Sequence[Day]
    all_dates: int
    crossing: Crossing | None


def read_timeline(latest: Version, outputs: Mapping[str, Output], asked: Days) -> Timeline:
    """Read the timeline. Flows that nobody `asked` for are left out if they cannot be found."""
    segments = outputs["clusters"].store.segments(latest)

    def day(moment: date, version: int) -> Day:
        return Day(moment, [Share(i, s.label, s.rows) for i, s in segments[version].items()])

    since, until = asked
    check_span(since, until)
    dated = [
        day(entry.as_of, entry.version)
        for entry in reversed(latest.log)
        if in_force(latest.log, entry.as_of) is entry
        and (since or date.min) <= entry.as_of <= (until or date.max)
    ]
    shown = dated[:MAX_DATES]
    crossing = None
    if since or until or len(shown) > 1:
        with suppress(*(() if since or until else (InputError,))):
            past = Past.open(latest, outputs)
            since = since or max([past.first_day, *(oldest.date for oldest in shown[-1:])])
            until = until or max(since, latest.entry.as_of)
            first = past.version_on(since)
            last = past.version_on(until)
            if first < last or any(asked):
                flows = past.between(first, last).flows
                crossing = Crossing(day(since, first), day(until, last), flows)
    return Timeline(shown, len(dated), crossing)
