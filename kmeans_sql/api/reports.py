"""`report` and `rfm`."""

from kmeans_sql.api.base import Commands


class ReportCommands(Commands):
    pass
