"""The moves and the history of a model that has run more than once."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_sql.reports.facts import Facts
from kmeans_sql.results.history import Run

MAX_FLOWS, MAX_RUNS = 8, 31


@dataclass(frozen=True)
class Balance:
    """How one segment came to its size."""

    id: int
    moved_in: int
    moved_out: int
    new: int
    gone: int
    now: int

    @property
    def before(self) -> int:
        return self.now - self.moved_in + self.moved_out - self.new + self.gone


@dataclass(frozen=True)
class Change:
    """The latest run that changed any row's segment."""

    run: Run
    #: Empty until a refresh has listed the moves.
    balances: Sequence[Balance]
    #: The commonest moves: from, to and how many.
    flows: Sequence[tuple[int, int, int]]


def history_of(facts: Facts) -> list[Run]:
    """The finished runs, latest first, back to the one that gave the segments their numbers."""
    found = []
    for run in facts.runs:
        if run.status != "started":
            found.append(run)
        compared = run.moved_rows is not None or any(c.drift is not None for c in run.clusters)
        if run.status == "succeeded" and not compared:
            break
    return found


def change_of(facts: Facts) -> Change | None:
    """A run that changes nothing leaves the table of moves as it is."""
    run = next((r for r in history_of(facts) if r.moved_rows or r.new_rows or r.gone_rows), None)
    if run is None:
        return None
    if not facts.flows:
        return Change(run, (), ())
    moves = [(a, b, count) for (a, b), count in facts.flows.items() if a and b]
    balances = [
        Balance(
            i,
            sum(count for _, b, count in moves if b == i),
            sum(count for a, _, count in moves if a == i),
            facts.flows.get((None, i), 0),
            facts.flows.get((i, None), 0),
            group.size,
        )
        for i, group in enumerate(facts.sample.groups, 1)
    ]
    return Change(run, balances, sorted(moves, key=lambda move: (-move[2], move))[:MAX_FLOWS])
