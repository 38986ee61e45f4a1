"""From --cols and --exclude to the columns of a fit, and refusing those that cannot be used."""

from collections.abc import Sequence
from dataclasses import replace

from kmeans_sql import names
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.features import on_a_line
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.options import Definition


def expand(engine: Engine, source: Source, definition: Definition) -> Definition:
    """The definition with names in place of patterns, and without the excluded columns."""
    if not (definition.exclude or _patterns(source, (*definition.cols, *definition.log))):
        return definition
    texts = source.spell([*definition.categorical, *definition.ordinal])
    taken = (*_key(engine, source, definition), *source.spell(filter(None, [definition.weight])))
    usable = [
        name
        for name, column in source.columns.items()
        if name not in taken and (name in texts or on_a_line(engine.dialect, column))
    ]
    excluded = _listed(source, definition.exclude, list(source.columns), "--exclude")
    cols = [
        name for name in _listed(source, definition.cols, usable, "--cols") if name not in excluded
    ]
    numbers = [name for name in cols if source.columns[name].kind == "number" and name not in texts]
    log = _listed(source, definition.log, numbers, "--log")
    if not cols:
        raise InputError("--exclude leaves none of --cols. Exclude fewer.")
    expanded = replace(definition, cols=tuple(cols), log=tuple(log), exclude=())
    expanded.check()
    return expanded


def passed_over(
    dialect: Dialect, source: Source, given: Definition, key: Sequence[str]
) -> list[str]:
    """A warning about the columns that a pattern matches, but that are not numbers or times."""
    named = (*given.exclude, *given.categorical, *given.ordinal, *key)
    known = {name for pattern in named for name in names.matching(pattern, source.columns)}
    matched = (n for p in _patterns(source, given.cols) for n in names.matching(p, source.columns))
    left = [n for n in matched if n not in known and not on_a_line(dialect, source.columns[n])]
    if not left:
        return []
    return [
        f"--cols leaves out what is not a number or a date: {names.some(left)}. "
        "Name such a column in --categorical to use it, or in --exclude."
    ]


def _patterns(source: Source, given: Sequence[str]) -> list[str]:
    """A column's own name is no pattern, whatever characters it has."""
    return [n for n in given if names.is_pattern(n) and not names.find(n, source.columns)]


def _listed(source: Source, given: Sequence[str], choices: Sequence[str], option: str) -> list[str]:
    found: list[str] = []
    for name in given:
        matches = (
            names.matching(name, choices) if _patterns(source, [name]) else source.spell([name])
        )
        if not matches:
            usable = f" It can use {names.some(choices)}." if choices else ""
            raise InputError(
                f"{option} {name} matches no column of {source} that it can use.{usable}"
            )
        found += matches
    return list(dict.fromkeys(found))


def _key(engine: Engine, source: Source, definition: Definition) -> tuple[str, ...]:
    """The key that patterns leave out. Fractions or times may all differ without being one."""
    if key := source.spell(definition.key) or source.primary_key(engine):
        return key
    first = next(iter(source.columns.values()))
    if "*" not in definition.cols or not first.is_whole:
        return ()
    with engine.transaction(source.whole):
        return (first.name,) if engine.is_unique(source.relation, [first]) else ()


def check_columns(dialect: Dialect, source: Source, definition: Definition) -> None:
    """Refuse every bad column that shows without reading a row."""
    texts = [*definition.categorical, *definition.ordinal]
    special = [*definition.log, *texts]
    for name in (*special, *definition.col_weight):
        if name not in definition.cols:
            raise InputError(f"{name} is not in --cols. Add it there too.")
        if special.count(name) > 1:
            raise InputError(f"Give {name} to only one of --log, --categorical and --ordinal.")
    for column in map(source.column, definition.cols):
        if column.name not in texts and not on_a_line(dialect, column):
            raise InputError(
                f"{column.name} is {column.type}, not a number. Leave it out of --cols, or "
                "name it in --categorical or --ordinal as well."
            )
        if column.name in definition.log and column.kind != "number":
            raise InputError(f"--log needs a number, but {column.name} is {column.type}.")
    if definition.weight and (weight := source.column(definition.weight)).kind != "number":
        raise InputError(f"--weight needs a number, but {weight.name} is {weight.type}.")
