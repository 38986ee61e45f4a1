"""`load`."""

from kmeans_sql.api.base import Commands


class FileCommands(Commands):
    pass
