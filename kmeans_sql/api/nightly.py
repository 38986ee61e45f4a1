"""`refresh` and `job`."""

from kmeans_sql.api.base import Commands


class NightlyCommands(Commands):
    pass
