"""Each segment's plain means, medians and shares, in a fixed number of scans."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kmeans_sql import names
from kmeans_sql.answers.profiled import Profiled
from kmeans_sql.data.features import TINY, Feature, Shown, on_a_line
from kmeans_sql.data.scaling import AXES_PER_SCAN, MAX_HELD_VALUES
from kmeans_sql.errors import InputError
from kmeans_sql.publish.tables import edited_error
from kmeans_sql.results import Profile, SegmentProfile

#: A text column's commonest levels are listed, and the rest together.
MAX_LEVELS = 50
OTHER = "(other)"


@dataclass
class _Figures:
    """One column of numbers or times, in some rows."""

    count: int = 0
    sum: float = 0.0
    squares: float = 0.0
    median: float | None = None

    @property
    def mean(self) -> float | None:
        return self.sum / self.count if self.count else None

    def offset(self, overall: "_Figures") -> float:
        if self.mean is None or overall.mean is None:
            return 0.0
        variance = overall.squares / overall.count - overall.mean**2
        if variance <= 1e-13 * overall.mean**2 + TINY:
            return 0.0
        return (self.mean - overall.mean) / math.sqrt(variance)


@dataclass
class _Tally:
    """What the scans found in one segment, or in all."""

    rows: int = 0
    matched: int = 0
    figures: dict[str, _Figures] = field(default_factory=lambda: defaultdict(_Figures))
    levels: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


class _Scans:
    """The statements of a profile, which fill the `tallies` of each segment."""

    def __init__(self, rows: Profiled) -> None:
        self.rows = rows
        self.engine = rows.engine
        model = rows.version.model
        self.described = list(dict.fromkeys([*model.definition.cols, *rows.wanted.profile]))
        as_text = [feature.column for feature in model.features if feature.is_text]
        lines = {
            name: on_a_line(self.engine.dialect, rows.columns[name])
            for name in (*self.described, *rows.wanted.sums)
        }
        for name in rows.wanted.sums:
            if rows.columns[name].kind != "number":
                raise InputError(f"--sum needs a number, but {name} is {rows.columns[name].type}.")
        self.lines: dict[str, Feature] = {name: line for name, line in lines.items() if line}
        self.texts = [name for name in self.described if name in as_text or not lines[name]]
        self.averaged = [name for name in self.described if name not in self.texts]
        self.tallies: dict[int, _Tally] = defaultdict(_Tally)

    def _relation(self, columns: Mapping[str, str]) -> str:
        select = self.engine.dialect.select(
            {"cluster_id": "cluster_id", **columns},
            self.rows.relation,
            where=["cluster_id IS NOT NULL"],
        )
        return f"(\n{select}\n)"

    def _values(self, columns: Sequence[str]) -> dict[str, str]:
        """The columns as the floats v1, v2 and so on, which are NULL unless they are finite."""
        dialect = self.engine.dialect
        values = []
        for line in map(self.lines.__getitem__, columns):
            name = dialect.quote(line.column)
            values.append(
                f"CASE WHEN {line.present(dialect, name)} THEN {line.plain(dialect, name)} END"
            )
        return dict(zip(names.numbered("v", len(values)), values, strict=True))

    def read_figures(self) -> None:
        engine = self.engine
        held = self.rows.version.model.fitted_rows * len(self.averaged)
        at_once = engine.dialect.has_percentiles and held <= MAX_HELD_VALUES
        every = list(self.lines)
        for first in range(0, len(every) or 1, AXES_PER_SCAN):
            columns = every[first : first + AXES_PER_SCAN]
            values = self._values(columns)
            medians = [v for v, name in zip(values, columns, strict=True) if name in self.averaged]
            marked = (
                {"in_source": engine.dialect.quote(self.rows.marker)} if self.rows.marker else {}
            )
            sql = engine.dialect.render(
                "profile/moments",
                rows=self._relation(values | marked),
                values=values,
                marker=marked and "in_source",
                medians=medians if at_once else [],
                tiny=TINY,
            )
            for cluster_id, count, matched, *cells in engine.read(sql):
                tally = self.tallies[cluster_id]
                tally.rows, tally.matched = count, matched
                for place, name in enumerate(columns):
                    present, total, squares, median = cells[4 * place : 4 * place + 4]
                    tally.figures[name] = _Figures(present, total or 0.0, squares or 0.0, median)
        if self.averaged and not at_once:
            values = self._values(self.averaged)
            shape = {"rows": self._relation(values), "values": list(values)}
            for i, place, median in engine.read(engine.dialect.render("profile/medians", **shape)):
                self.tallies[i].figures[self.averaged[place - 1]].median = median

    def read_levels(self) -> None:
        dialect = self.engine.dialect
        texts = {
            f"t{place}": dialect.macro("as_text", dialect.quote(column.name), column.type)
            for place, column in enumerate(map(self.rows.columns.__getitem__, self.texts), 1)
        }
        if texts:
            shape = {"rows": self._relation(texts), "texts": list(texts), "most": MAX_LEVELS}
            for i, place, level, count in self.engine.read(
                dialect.render("profile/levels", **shape)
            ):
                counts = self.tallies[i].levels[self.texts[place - 1]]
                counts[OTHER if level is None else level] += int(count)


def read_profile(rows: Profiled) -> Profile:
    """Profile the segments, inside the transaction that holds their rows."""
    scans = _Scans(rows)
    scans.read_figures()
    model = rows.version.model
    counted = {i: tally.rows for i, tally in scans.tallies.items()}
    if sum(counted.values()) != model.fitted_rows or not set(counted) <= set(model.ids):
        if rows.marker and sum(counted.values()) > model.fitted_rows:
            raise InputError(
                f"The key {', '.join(rows.version.layout.key)} is repeated in "
                f"{rows.wanted.source}. Mend the source, or fit again with --keep."
            )
        raise edited_error(model.name)
    scans.read_levels()
    overall = _total(list(scans.tallies.values()))
    segments = (
        _segment(scans, i, label, scans.tallies[i], overall)
        for i, label in enumerate(model.labels, 1)
    )
    return Profile(
        model.name,
        "customer" if model.orders else "row",
        tuple(segments),
        _segment(scans, 0, "All", overall, overall),
        tuple(_warnings(rows, overall)),
    )


def _total(tallies: Sequence[_Tally]) -> _Tally:
    total = _Tally(sum(t.rows for t in tallies), sum(t.matched for t in tallies))
    for tally in tallies:
        for name, own in tally.figures.items():
            figures = total.figures[name]
            figures.count += own.count
            figures.sum += own.sum
            figures.squares += own.squares
        for name, counts in tally.levels.items():
            total.levels[name].update(counts)
    return total


def _segment(scans: _Scans, i: int, label: str, tally: _Tally, overall: _Tally) -> SegmentProfile:
    def shown(name: str, value: float | None) -> Shown | None:
        return None if value is None else scans.lines[name].decode([value])

    figures = tally.figures
    sums = {name: figures[name].sum for name in scans.rows.wanted.sums}
    present = {name: figures[name].count for name in scans.lines}
    present |= {name: tally.levels[name].total() for name in scans.texts}
    return SegmentProfile(
        id=i,
        label=label,
        size=tally.rows,
        mean={name: shown(name, figures[name].mean) for name in scans.averaged},
        median={name: shown(name, figures[name].median) for name in scans.averaged if i},
        levels={
            name: {
                level: tally.levels[name][level] / present[name]
                for level in _in_order(scans, name, overall.levels[name])
                if present[name]
            }
            for name in scans.texts
        },
        sum=sums,
        share={
            name: own / overall.figures[name].sum if overall.figures[name].sum else None
            for name, own in sums.items()
        },
        missing={name: tally.rows - count for name, count in present.items() if count < tally.rows},
        offset={name: figures[name].offset(overall.figures[name]) for name in scans.averaged},
    )


def _in_order(scans: _Scans, name: str, counts: Counter[str]) -> list[str]:
    """Levels by rank if they have one, else by their text, in which 9 comes before 10."""
    ranks = scans.rows.version.model.definition.ordinal.get(name, ())
    return sorted(
        counts,
        key=lambda level: (
            level == OTHER,
            ranks.index(level) if level in ranks else len(ranks),
            names.natural(level),
        ),
    )


def _warnings(rows: Profiled, overall: _Tally) -> Iterator[str]:
    if gone := overall.rows - overall.matched:
        yield (
            f"{gone:,} of the {overall.rows:,} rows are no longer in {rows.wanted.source}, so they "
            "have no value in the columns that come from there."
        )
