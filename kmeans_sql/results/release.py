"""Publishing a fit: compare, write, pass the gates, and store the model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from kmeans_sql.model import Model
from kmeans_sql.results.gates import enforce, key_needed, limits_moves, move_gates
from kmeans_sql.results.layout import Layout
from kmeans_sql.results.moves import Moves, compare, write_moves
from kmeans_sql.results.outputs import Output
from kmeans_sql.results.publish import Outcome, centroids, summarise
from kmeans_sql.results.result import Result
from kmeans_sql.results.store import Store

#: The reasons to refuse a result, besides those about its moves.
Gates = Callable[[Result], Iterable[str]]


@dataclass(frozen=True)
class Release:
    """A model's tables, cleared for writing. Nothing shows until the transaction commits."""

    store: Store
    outputs: dict[str, Output]
    #: The stored model, if its cluster numbers mean the same as those of the next.
    predecessor: Model | None
    #: None skips all of them.
    gates: Gates | None

    def publish(self, outcome: Outcome, started: float) -> tuple[Result, Moves]:
        engine, outputs, layout = self.store.engine, dict(self.outputs), outcome.layout()
        gated = self.gates is not None and limits_moves(outcome.model.definition)
        moves = Moves()
        if gated or "moves" in outputs or not layout.key:
            moves = compare(outcome, self._comparable(layout))
        if gated and moves.keyless and not moves.key_lost:
            raise key_needed(moves.obstacle)
        engine.progress(f"Writing {outputs['clusters'].table.name}")
        result = summarise(outcome, outputs["clusters"].write(outcome.rows()), started)
        if self.gates:
            enforce([*self.gates(result), *move_gates(result, moves)])
        if "moves" in outputs and not write_moves(outputs["moves"], moves, outcome):
            del outputs["moves"]
        now = datetime.now(UTC)
        outputs["centroids"].write(centroids(engine.dialect, result, now))
        model = replace(outcome.model, fitted_rows=result.rows)
        self.store.save(model, layout, now)
        tables = {role: str(output) for role, output in outputs.items()}
        return replace(result, tables=tables, fitted=model), moves

    def _comparable(self, layout: Layout) -> Output | None:
        """The clusters table, if it has the same key and the same numbers as the next."""
        published = self.outputs["clusters"]
        if self.predecessor and published.ours:
            earlier = self.store.layout(self.predecessor.name)
            if earlier.key_kinds() == layout.key_kinds():
                return published
        return None
