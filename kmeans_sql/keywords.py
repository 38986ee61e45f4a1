"""The keywords of `Database`'s methods, for editors and type checkers.

Generated from options.py by `make generate`. Declare an option there, not here.
"""

from collections.abc import Mapping, Sequence
from typing import TypedDict

#: A list, or the text of the command line.
Names = str | Sequence[str]
Points = str | Sequence[Sequence[float | str]]
Rankings = Names | Mapping[str, Names]
Weights = Names | Mapping[str, float]


class ReadingOptions(TypedDict, total=False):
    """How to read a file."""

    encoding: str | None
    decimal: str | None
    skip_rows: int | None
    sheet: str | None
    no_header: bool | None
    null: str | None
    date_format: str | None


class PolicyOptions(TypedDict, total=False):
    """The gates, and how long the history is kept."""

    max_shrink: float | None
    max_drift: float | str | None
    max_moved: float | None
    min_rows: int | None
    min_cluster_size: int | None
    history_days: int | str | None


class ChooseKOptions(TypedDict, total=False):
    """The options of `choose_k`."""

    query: str | None
    where: str | None
    key: Names | None
    exclude: Names | None
    scale: str | None
    weight: str | None
    col_weight: Weights | None
    log: Names | None
    categorical: Names | None
    ordinal: Rankings | None
    missing: str | None
    metric: str | None
    center: str | None
    init: str | None
    restarts: int | None
    seed: int | None
    max_iter: int | None
    tol: float | None
    encoding: str | None
    decimal: str | None
    skip_rows: int | None
    sheet: str | None
    no_header: bool | None
    null: str | None
    date_format: str | None


class RunOptions(TypedDict, total=False):
    """The options of `run` and `explain`."""

    query: str | None
    where: str | None
    key: Names | None
    centers: Points | None
    exclude: Names | None
    scale: str | None
    weight: str | None
    col_weight: Weights | None
    log: Names | None
    categorical: Names | None
    ordinal: Rankings | None
    missing: str | None
    metric: str | None
    center: str | None
    init: str | None
    restarts: int | None
    seed: int | None
    max_iter: int | None
    tol: float | None
    model: str | None
    keep: Names | None
    labels: Names | None
    order_by: str | None
    max_shrink: float | None
    max_drift: float | str | None
    max_moved: float | None
    min_rows: int | None
    min_cluster_size: int | None
    history_days: int | str | None
    encoding: str | None
    decimal: str | None
    skip_rows: int | None
    sheet: str | None
    no_header: bool | None
    null: str | None
    date_format: str | None


class RfmOptions(TypedDict, total=False):
    """The options of `rfm`."""

    k: int | str | None
    query: str | None
    where: str | None
    centers: Points | None
    scale: str | None
    weight: str | None
    col_weight: Weights | None
    categorical: Names | None
    ordinal: Rankings | None
    missing: str | None
    metric: str | None
    center: str | None
    init: str | None
    restarts: int | None
    seed: int | None
    max_iter: int | None
    tol: float | None
    model: str | None
    keep: Names | None
    labels: Names | None
    order_by: str | None
    max_shrink: float | None
    max_drift: float | str | None
    max_moved: float | None
    min_rows: int | None
    min_cluster_size: int | None
    history_days: int | str | None
    encoding: str | None
    decimal: str | None
    skip_rows: int | None
    sheet: str | None
    no_header: bool | None
    null: str | None
    date_format: str | None
