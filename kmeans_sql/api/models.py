"""`predict`, and looking after stored models."""

from kmeans_sql.api.base import Commands


class ModelCommands(Commands):
    pass
