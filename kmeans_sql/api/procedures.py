"""`install` and `uninstall`."""

from kmeans_sql.api.base import Commands


class ProcedureCommands(Commands):
    pass
