"""The report as a workbook that can be sent as it is: a summary, the profile and the rows."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from kmeans_sql.answers.profiled import Profiled
from kmeans_sql.backends.bulk import bulk_copy
from kmeans_sql.files.atomic import Replacing
from kmeans_sql.files.write import MAX_ROWS, is_excel_date, new_workbook, query_sheet, write_sheet
from kmeans_sql.publish.describe import describe
from kmeans_sql.results import Profile
from kmeans_sql.results.lines import lines_of
from kmeans_sql.results.printing import headline
from kmeans_sql.results.text import shown

_HEADER = {"bold": True, "font_color": "white", "bg_color": "#1c2430", "text_wrap": True}
_NOTE = {"font_color": "#5b6675"}
_COUNT = "#,##0"
_SHARE = "0.0%"


class _Page:
    """A worksheet that is written from the top down. Text is never taken for a formula."""

    def __init__(self, workbook: Any, name: str, title: str, note: str) -> None:
        self.sheet = workbook.add_worksheet(name)
        self._style = cache(lambda **look: workbook.add_format({"valign": "vcenter", **look}))
        self.row = 0
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)
        self.line([(title, {"bold": True, "font_size": 16})], height=26)
        self.line([(note, _NOTE)])
        self.line([])

    def line(self, cells: Sequence[tuple[Any, dict[str, Any]]], height: int = 20) -> None:
        self.sheet.set_row(self.row, height)
        for column, (value, look) in enumerate(cells):
            self._cell(column, value, look)
        self.row += 1

    def header(
        self, texts: Sequence[str], figures: Sequence[str], last: Sequence[str] = ()
    ) -> None:
        sides = ["left"] * len(texts) + ["right"] * len(figures) + ["left"] * len(last)
        pairs = zip((*texts, *figures, *last), sides, strict=True)
        self.line([(name, {**_HEADER, "align": side, "indent": 1}) for name, side in pairs], 34)

    def _cell(self, column: int, value: Any, look: dict[str, Any]) -> None:
        place = self.row, column
        if isinstance(value, datetime):
            value = value.replace(tzinfo=None)
        if isinstance(value, int | float):
            self.sheet.write_number(*place, value, self._style(**look))
        elif isinstance(value, date) and is_excel_date(value):
            pattern = "yyyy-mm-dd hh:mm" if isinstance(value, datetime) else "yyyy-mm-dd"
            self.sheet.write_datetime(*place, value, self._style(**{**look, "num_format": pattern}))
        elif value is None:
            self.sheet.write_blank(*place, None, self._style(**look))
        else:
            text = shown(value) if isinstance(value, timedelta) else str(value)
            self.sheet.write_string(*place, text, self._style(**look))


def write_report(
    path: Path, place: Replacing, title: str, rows: Profiled, profile: Profile
) -> list[str]:
    """Write the workbook, inside the transaction that holds the rows. Returns any warning."""
    result = rows.version.last_result
    count = result.fitted_rows + result.skipped_rows
    too_long = f"A sheet cannot hold the {count:,} rows, so the workbook has none of them."
    with new_workbook(path, place) as workbook:
        workbook.set_properties({"title": title})
        _summary(workbook, title, rows, profile)
        _profile(workbook, title, profile)
        if count > MAX_ROWS:
            return [f"{too_long} Save them with `members --on today --export rows.csv`."]
        _rows(workbook, rows, count)
    return []


def _summary(workbook: Any, title: str, rows: Profiled, profile: Profile) -> None:
    model = rows.version.model
    overall = profile.overall
    plural = f"{profile.noun}s"
    note = f"{overall.size:,} {plural} in {model.k} segments, as of {rows.version.entry.as_of}"
    page = _Page(workbook, "Summary", title, note)
    sums = [heading for name in overall.sum for heading in (name, f"Share of {name}")]
    page.header(["Segment"], [plural.capitalize(), f"Share of {plural}", *sums], ["Description"])
    for segment in (*profile.clusters, overall):
        look = {"bottom": 1, "bottom_color": "#e3e7ec", "bold": not segment.id, "indent": 1}
        figures: list[tuple[Any, str]] = [
            (segment.size, _COUNT),
            (segment.size / overall.size, _SHARE),
        ]
        for name, total in segment.sum.items():
            figures += [(total, _pattern([overall.sum[name]])), (segment.share[name], _SHARE)]
        text = {**look, "align": "left"}
        page.line(
            [
                (segment.label, {**text, "bold": True}),
                *(
                    (value, {**look, "num_format": form, "align": "right"})
                    for value, form in figures
                ),
                (describe(model, segment.id) if segment.id else None, text),
            ]
        )
    page.line([])
    for sentence in (*(f"{headline(profile, s)}." for s in profile.clusters), *profile.warnings):
        page.line([(sentence, {})])
    page.sheet.set_column(0, 0, _width(model.labels))
    page.sheet.set_column(1, 2 + len(sums), 16)
    page.sheet.set_column(
        3 + len(sums), 3 + len(sums), _width([describe(model, i) for i in model.ids])
    )


def _profile(workbook: Any, title: str, profile: Profile) -> None:
    note = f"Orange is above the figure of all {profile.noun}s, and blue below it."
    page = _Page(workbook, "Profile", title, f"{note} Missing values are left out.")
    page.header(["Column", "Figure"], [s.label for s in (*profile.clusters, profile.overall)])
    page.sheet.freeze_panes(page.row, 2)
    page.sheet.repeat_rows(page.row - 1)
    lines = list(lines_of(profile))
    for before, line in zip([None, *lines], lines, strict=False):
        first = before is None or before.column != line.column
        look = {"top": int(first), "top_color": "#aab2bd", "indent": 1}
        pattern = _SHARE if line.is_share else _pattern(line.values)
        figure = {**look, "num_format": pattern, "align": "right"}
        text = {**look, "align": "left"}
        page.line(
            [
                (line.column if first else None, {**text, "bold": True}),
                (line.figure, {**text, **_NOTE}),
                *(
                    (v, {**figure, "bg_color": c})
                    for v, c in zip(line.values, line.shades, strict=True)
                ),
            ]
        )
    page.sheet.set_column(0, 0, _width([line.column for line in lines]))
    page.sheet.set_column(1, 1, _width([line.figure for line in lines]))
    page.sheet.set_column(2, 2 + len(profile.clusters), 19)


def _rows(workbook: Any, rows: Profiled, count: int) -> None:
    quote = rows.engine.dialect.quote
    columns = [quote(column.name) for column in rows.columns.values()]
    key = len(rows.version.layout.key)
    listed = [*columns[:key], "cluster_id", "cluster_label", *columns[key:]]
    order = ", ".join(["COALESCE(cluster_id, 1000)", *columns[:key]])
    every = rows.engine.dialect.macro("first_rows", MAX_ROWS)
    select = f"SELECT {', '.join(listed)} FROM {rows.relation} AS listed ORDER BY {order} {every}"
    with bulk_copy(rows.engine).fetch(select) as (local, query):
        sheet = write_sheet(workbook, query_sheet(local, "Rows", query))
    sheet.autofilter(0, 0, count, len(listed) - 1)
    sheet.repeat_rows(0)
    sheet.fit_to_pages(1, 0)


def _pattern(values: Sequence[Any]) -> str:
    """One number format for a line, with at least three digits of its largest value."""
    largest = max((abs(value) for value in values if isinstance(value, float)), default=0)
    patterns = ((1000, _COUNT), (10, "#,##0.0"), (1, "0.00"), (0.01, "0.000"), (1e-300, "0.00E+00"))
    return next((pattern for least, pattern in patterns if largest >= least), _COUNT)


def _width(texts: Sequence[str]) -> int:
    return min(max([10, *map(len, texts)]) + 4, 80)
