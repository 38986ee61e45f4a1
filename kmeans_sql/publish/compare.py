"""Comparing the next result with the published one, in the cheapest way that is sure."""

from dataclasses import dataclass, replace

from kmeans_sql.data.snapshot import refuse_faults
from kmeans_sql.options import POLICIES
from kmeans_sql.publish.delta import Delta, clusters_delta, has_room
from kmeans_sql.publish.gates import key_needed
from kmeans_sql.publish.moves import Moves, find_changes, has_unique_key, obstacle
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.tables import Output
from kmeans_sql.store.versions import Version


@dataclass(frozen=True)
class Comparison:
    """The next result beside the `previous` version, whose tables are still in place."""

    outputs: dict[str, Output]
    outcome: Outcome
    previous: Version | None
    #: Whether the next clusters have other numbers.
    renumbered: bool
    #: Whether --max-moved is in force.
    gated: bool

    def run(self) -> tuple[Moves, Delta | None]:
        """Find who moved, and the delta of the clusters table if it is to be changed in place."""
        outcome = self.outcome
        dataset = outcome.dataset
        clusters = self.outputs["clusters"]
        moves = self._obstacle()
        in_place = moves is None and self.in_place(clusters) and has_room(outcome, clusters)
        trusting = in_place and self._trusts_scores()
        # A fit has checked every row, and a trusting delta checks those that it scores.
        if outcome.fit is None and not trusting:
            refuse_faults(dataset.engine, dataset.reader, outcome.model.definition)
        if moves:
            return moves, None
        delta = None
        if in_place and self.previous:
            delta = clusters_delta(outcome, clusters, self.previous.entry, trusting)
        changes = delta.changes() if delta else find_changes(outcome, clusters)
        return Moves.of(dataset.engine, changes, self.renumbered), delta

    def in_place(self, output: Output) -> bool:
        """Whether to write only the rows that differ. After a refit all do, and that is slower."""
        engine = output.store.engine
        if not (self.previous and output.ours and engine.dialect.changes_rows):
            return False
        return self.previous.has_fit_of(self.outcome.model) or engine.is_referenced(output.table)

    def _obstacle(self) -> Moves | None:
        dataset = self.outcome.dataset
        if dataset.key.columns and not (self.previous or self.gated):
            # A first result need not pay for a check of its key.
            return Moves()
        dataset.engine.progress("Comparing with the earlier clusters")
        moves = obstacle(self.outcome, self._is_comparable())
        if moves is None:
            return None
        follows_keys = self.gated or "moves" in self.outputs or self.outputs["history"].ours
        moves = replace(moves, key_lost=moves.key_lost and follows_keys and not self.renumbered)
        if self.gated and moves.keyless and not moves.key_lost:
            raise key_needed(moves.obstacle)
        return moves

    def _is_comparable(self) -> bool:
        """Whether the published rows have the same key as the next, and it is unique there."""
        clusters = self.outputs["clusters"]
        layout = self.outcome.layout()
        if not (self.previous and clusters.ours and layout.key):
            return False
        same_key = self.previous.layout.key_kinds() == layout.key_kinds()
        return same_key and has_unique_key(clusters, self.previous)

    def _trusts_scores(self) -> bool:
        """Whether a row whose published columns are unchanged has the same scores as well."""
        previous = self.previous
        now = self.outcome.model
        policies = {name: getattr(now.definition, name) for name in POLICIES}
        return (
            previous is not None
            and previous.has_fit_of(now)
            and previous.model.labels == now.labels
            and replace(previous.model.definition, **policies) == now.definition
            and previous.layout.context.settings == self.outcome.context.settings
            and not now.definition.weight
        )
