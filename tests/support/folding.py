"""Making small tables fold."""

from kmeans_sql.fit.fold import Folds
from kmeans_sql.fit.margin import Margin


def force_folds(monkeypatch, width, depth=1, paces=()):
    """Nest up to `depth` folds, each with half the margin of the last."""

    def margin(self, *_):
        level = len(self._stack)
        return Margin(width / 2**level, paces) if level < depth else None

    monkeypatch.setattr(Folds, "_margin", margin)
