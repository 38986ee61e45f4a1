"""Matching two sets one to one at the least total cost."""

from collections.abc import Sequence


def cheapest_matching(costs: Sequence[Sequence[float]]) -> list[int]:
    """The column for each row of a square matrix, by shortest augmenting paths."""
    size = len(costs)
    price = [0.0] * size
    row_of: dict[int, int] = {}
    column_of = [0] * size
    for newcomer in range(size):
        reach = [cost - paid for cost, paid in zip(costs[newcomer], price, strict=True)]
        via = [newcomer] * size
        unvisited, visited = set(range(size)), []
        while (column := min(unvisited, key=lambda c: (reach[c], c))) in row_of:
            unvisited.remove(column)
            visited.append(column)
            row = row_of[column]
            base = reach[column] - costs[row][column] + price[column]
            for other in unvisited:
                if (length := base + costs[row][other] - price[other]) < reach[other]:
                    reach[other], via[other] = length, row
        for passed in visited:
            price[passed] += reach[passed] - reach[column]
        while True:
            row = via[column]
            row_of[column], column_of[row], column = row, column, column_of[row]
            if row == newcomer:
                break
    return column_of
