"""Reading one state of a model's tables, while another connection may publish the next."""

from collections.abc import Iterator
from contextlib import contextmanager

from kmeans_sql.backends.catalog import Table, existing_table
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.model import table_name
from kmeans_sql.publish.tables import KEPT_ROLES, Output, outputs_of
from kmeans_sql.store.models import Store
from kmeans_sql.store.versions import Version


def changed_error(name: str) -> BusyError:
    """The error for a model that is no longer the one that was looked up."""
    return BusyError(f"Another run has just changed the model {name}. Try again.")


@contextmanager
def published_state(store: Store, seen: Version) -> Iterator[tuple[Version, dict[str, Output]]]:
    """A transaction, with the latest version of a model that was `seen` and its tables by role."""
    engine = store.engine
    name = seen.model.name
    clusters = Table(store.schema, table_name(name, "clusters"))
    with engine.transaction(existing_table(engine, clusters)):
        if not engine.is_settled(clusters):
            # Taking the model over from a killed run puts its tables right.
            store.hold(name)
        latest = (store.load(name) or seen).usable()
        outputs = {output.role: output for output in outputs_of(store, name, KEPT_ROLES)}
        if "clusters" not in outputs:
            raise InputError(
                f"The clusters table of {name} is gone or has other columns. "
                f"Write it anew with `kmeans-sql refresh {name}`."
            )
        engine.use_settings(latest.layout.context.settings)
        yield latest, outputs
        # Not every engine reads from a snapshot.
        if len(store.log(name)) > latest.number:
            raise changed_error(name)
