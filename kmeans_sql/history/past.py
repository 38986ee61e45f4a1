"""A model's earlier results, found by undoing its history on today's clusters table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.errors import InputError
from kmeans_sql.publish.history import history_floor
from kmeans_sql.publish.moves import has_unique_key, moves_key, read_flows, sizes_after
from kmeans_sql.publish.scoring import key_among_scores
from kmeans_sql.publish.tables import Output
from kmeans_sql.results import Flow
from kmeans_sql.store.versions import Segments, Version, first_kept_day, in_force

_MOVE_COLUMNS = ("from_cluster_id", "from_cluster_label", "to_cluster_id", "to_cluster_label")


@dataclass(frozen=True)
class Passage:
    """Who changed segment between two versions."""

    earlier: int
    later: int
    flows: tuple[Flow, ...]
    #: A scratch table with the keys of those flows, and perhaps others.
    changes: str


@dataclass(frozen=True)
class Past:
    """One state of a model's tables. Use it inside the transaction in which it was opened."""

    latest: Version
    clusters: Output
    history: Output | None
    #: By version.
    segments: Mapping[int, Segments]
    #: Whether to answer from rows that no longer add up to the stored sizes.
    force: bool = False

    @classmethod
    def open(cls, latest: Version, outputs: Mapping[str, Output], force: bool = False) -> Self:
        """The past of a model with these tables, unless its rows cannot be told apart."""
        clusters = outputs["clusters"]
        if not has_unique_key(clusters, latest):
            raise InputError(
                f"The rows of {latest.model.name} have no unique key, so it has no history. "
                "Fit it with a unique --key to begin one."
            )
        return cls(latest, clusters, outputs.get("history"), clusters.store.segments(latest), force)

    @property
    def engine(self) -> Engine:
        """The engine that holds the tables."""
        return self.clusters.store.engine

    @property
    def first_day(self) -> date:
        """The earliest date that can be asked about."""
        latest = self.latest
        first = min(entry.as_of for entry in latest.log[self._floor - 1 :])
        kept = first_kept_day(latest.last_result.as_of, latest.model.definition.history_days)
        return max(first, kept or first)

    @property
    def _floor(self) -> int:
        return history_floor(self.latest, self.history is not None)

    def version_on(self, day: date) -> int:
        """The version that held at the end of a date, if the history reaches that far."""
        entry = in_force(self.latest.log, day)
        if entry and day >= self.first_day:
            return entry.version
        reason = "Before that, its key was another or not unique, or its tables were replaced."
        if entry is None:
            reason = "It had no result by then."
        elif self.latest.model.definition.history_days is not None:
            reason = "--history-days has pruned what came before, or its key has changed since."
        raise InputError(
            f"The history of {self.latest.model.name} begins on {self.first_day}, so it cannot "
            f"answer for {day}. {reason} Give that date or a later one."
        )

    def members(self, version: int) -> str:
        """A query for each key that had a cluster in a version, with its number and label."""
        shown = dict(zip(key_among_scores(self.latest.layout), self._keys, strict=True))
        shown |= {"cluster_id": "cluster_id", "cluster_label": self._label("cluster_id", version)}
        states = self._states({"cluster_id": version})
        return self._select(shown, f"(\n{states}\n)", "cluster_id IS NOT NULL")

    def sizes(self, members: str, version: int) -> dict[int, int]:
        """Count a relation of `members`, and refuse one that is not the version's."""
        rows = self.engine.read(self.engine.dialect.render("past/sizes", members=members))
        sizes: dict[int, int] = dict(rows)
        self._confirm(sizes, version)
        return sizes

    def between(self, earlier: int, later: int) -> Passage:
        """Who was in one segment in a version, and in another in a later one.

        A segment is known by its number, or by its label if the clusters were numbered anew.
        """
        log = self.latest.log
        renumbered = log[earlier - 1].numbered_in != log[later - 1].numbered_in
        if self.history and not renumbered:
            span = {"after": earlier, "until": later, "keys": moves_key(self.latest.layout.key)}
            history = self.engine.written(self.history.table)
            pairs = self.engine.dialect.render("past/changes", history=history, **span)
        else:
            pairs = self._states({"from_cluster_id": earlier, "to_cluster_id": later})
        changes = self.engine.scratch(pairs, large=True).sql
        counts = read_flows(self.engine, changes)
        before = self.segments[earlier]
        after = self.segments[later]
        self._confirm(sizes_after(before, counts), later)
        flows = (
            Flow(a, before[a].label if a else None, b, after[b].label if b else None, counts[a, b])
            for a, b in sorted(counts, key=lambda pair: _route(*pair))
            if (a is None or a in before) and (b is None or b in after)
        )
        moved = tuple(
            flow
            for flow in flows
            if (flow.from_label != flow.to_label if renumbered else flow.from_id != flow.to_id)
        )
        return Passage(earlier, later, moved, changes)

    def movers(self, passage: Passage, flows: Sequence[Flow]) -> str:
        """A query for the keys of some of a passage's flows, with both their segments."""
        origin, _, destination, _ = _MOVE_COLUMNS
        values = [origin, self._label(origin, passage.earlier)]
        values += [destination, self._label(destination, passage.later)]
        renamed = names.beside(self.latest.layout.key, _MOVE_COLUMNS).values()
        shown = dict(zip([*renamed, *_MOVE_COLUMNS], [*self._keys, *values], strict=True))
        routes = ", ".join(str(_route(flow.from_id, flow.to_id)) for flow in flows) or "NULL"
        route = f"COALESCE({origin}, 0) * 1000 + COALESCE({destination}, 0)"
        return self._select(shown, passage.changes, f"{route} IN ({routes})")

    @property
    def _keys(self) -> list[str]:
        return names.numbered("key", len(self.latest.layout.key))

    def _states(self, versions: Mapping[str, int]) -> str:
        """The query of `past/states`, for versions in ascending order."""
        engine = self.engine
        latest = self.latest
        earlier = min(versions.values()) < latest.last_result.version
        return engine.dialect.render(
            "past/states",
            versions=versions,
            latest=latest.number,
            clusters=engine.written(self.clusters.table),
            published=key_among_scores(latest.layout),
            history=engine.written(self.history.table) if self.history and earlier else None,
            logged=moves_key(latest.layout.key),
        )

    def _label(self, cluster: str, version: int) -> str:
        dialect = self.engine.dialect
        labels = [dialect.text(segment.label) for segment in self.segments[version].values()]
        return dialect.macro("pick", cluster, labels)

    def _select(self, columns: Mapping[str, str], relation: str, condition: str) -> str:
        dialect = self.engine.dialect
        quoted = {dialect.quote(name): value for name, value in columns.items()}
        return dialect.select(quoted, relation, where=[condition])

    def _confirm(self, sizes: Mapping[int, int], version: int) -> None:
        if sizes != sizes_after(self.segments[version], {}) and not self.force:
            tables = " or ".join(o.table.name for o in (self.clusters, self.history) if o)
            raise InputError(
                f"Rows of {tables} have been changed, deleted or hidden from you, so the answer "
                f"does not add up to the sizes of version {version}. To answer from the rows "
                "that are there, add --force."
            )


def check_span(since: date | None, until: date | None) -> None:
    """Refuse a --since and an --until that are the wrong way round."""
    if since and until and since > until:
        raise InputError(f"--since {since} is after --until {until}. Swap them.")


def _route(origin: int | None, destination: int | None) -> int:
    return (origin or 0) * 1000 + (destination or 0)
