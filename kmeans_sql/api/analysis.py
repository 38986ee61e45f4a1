"""`choose_k` and `explain`."""

from kmeans_sql.api.base import Commands


class AnalysisCommands(Commands):
    pass
