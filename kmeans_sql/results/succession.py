"""What a new definition inherits from the model that it replaces, and when it may replace it."""

from dataclasses import replace

from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.options import GATES, OPTIONS, Definition, as_typed, flag
from kmeans_sql.results.numbering import continues
from kmeans_sql.results.outputs import OFFERS


def succeed(
    definition: Definition, previous: Model | None, overwrite: bool, same_source: bool
) -> Definition:
    """The definition with the gates and the labels that it does not restate."""
    if previous is None:
        return definition
    old = previous.definition
    kept = list(GATES) if same_source else []
    k = previous.k if definition.k == "auto" else definition.k
    if continues(definition, k, previous):
        kept += ["labels", "order_by"]
    unset = [name for name in kept if getattr(definition, name) in (None, ())]
    definition = replace(definition, **{name: getattr(old, name) for name in unset})
    changes = differences(old, replace(definition, k=k))
    if changes and not overwrite and (previous.in_use or not same_source):
        reason = "is in use" if same_source else "has another source"
        raise InputError(
            f"The model {previous.name} {reason}, and this would change {'; '.join(changes)}.\n"
            f"{OFFERS}"
        )
    return definition


def share_source(old: Definition, new: Definition) -> bool:
    return (old.table, old.query) == (new.table, new.query)


def differences(old: Definition, new: Definition) -> list[str]:
    """Such as "--k from 3 to 4". Gates are no part of what a model is."""
    return [
        _change(name, as_typed(getattr(old, name)), as_typed(getattr(new, name)))
        for name in OPTIONS
        if name not in (*GATES, "model") and getattr(old, name) != getattr(new, name)
    ]


def _change(name: str, old: str, new: str) -> str:
    return flag(name) if len(old + new) > 200 else f"{flag(name)} from {old} to {new}"
