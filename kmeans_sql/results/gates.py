"""The gates: what a result must pass to be published. Each gives its reason to refuse."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

from kmeans_sql.errors import GateError, InputError
from kmeans_sql.model import Model
from kmeans_sql.options import Definition
from kmeans_sql.results.moves import Moves
from kmeans_sql.results.result import Result

#: The --max-shrink of a refresh whose model has none.
DEFAULT_SHRINK = 0.2


def refusal(reason: str, advice: str = "Check the source, or add --force.") -> GateError:
    return GateError(f"Refused, and nothing was published: {reason}.\n{advice}")


def enforce(reasons: Iterable[str]) -> None:
    if found := list(reasons):
        raise refusal("; ".join(found))


def refresh_limits(definition: Definition) -> Definition:
    """The definition with the gates that a refresh has by default."""
    if definition.max_shrink is None:
        return replace(definition, max_shrink=DEFAULT_SHRINK)
    return definition


def limits_moves(definition: Definition) -> bool:
    return definition.max_moved is not None and definition.max_moved < 1


def key_needed(obstacle: str) -> InputError:
    return InputError(
        f"--max-moved needs a unique key, but {obstacle}. "
        "Name one with --key, or lift the gate with --max-moved 1."
    )


def size_gates(result: Result, definition: Definition, earlier_rows: int = 0) -> Iterator[str]:
    rows, shrink = result.rows, definition.max_shrink
    fall = (earlier_rows - rows) / earlier_rows if earlier_rows else 0
    if shrink is not None and fall > shrink:
        yield (
            f"the fitted rows fell by {fall:.1%}, from {earlier_rows:,} to {rows:,} "
            f"(--max-shrink {shrink:g})"
        )
    if rows < (definition.min_rows or 0):
        yield f"only {rows:,} rows were fitted (--min-rows {definition.min_rows})"
    smallest = min(result.clusters, key=lambda cluster: cluster.size)
    if smallest.size < (definition.min_cluster_size or 0):
        yield (
            f"cluster {smallest.id} has a size of {smallest.size:,} "
            f"(--min-cluster-size {definition.min_cluster_size})"
        )


def move_gates(result: Result, moves: Moves) -> Iterator[str]:
    if moves.key_lost:
        yield f"{moves.obstacle}, where it was unique"
    limit = result.fitted.definition.max_moved
    if limit is not None and moves.moved_rows:
        both = result.rows - (moves.new_rows or 0)
        if (share := moves.moved_rows / both) > limit:
            yield (
                f"{share:.1%} of the keys changed cluster, {moves.moved_rows:,} of {both:,} "
                f"(--max-moved {limit:g})"
            )


def refresh_gates(result: Result, start: Model) -> Iterator[str]:
    """Those that every refresh has. `start` holds the stored centres, in the result's units."""
    yield from size_gates(result, refresh_limits(start.definition), start.fitted_rows)
    if not result.converged:
        yield f"the fit did not converge in {result.iterations} iterations (--max-iter)"
    for pair in combinations(range(1, start.k + 1), 2):
        # Two centres have passed each other if the line from one to the other has turned round.
        before, after = (zip(*map(m.point, pair), strict=True) for m in (start, result.fitted))
        if sum((a - b) * (c - d) for (a, b), (c, d) in zip(before, after, strict=True)) < 0:
            yield "clusters {} and {} have changed places".format(*pair)
            break
