"""k-means in SQL. This package sends statements to an engine, and holds only centres and sums.

Begin at `lloyd.py`, the loop. Its two steps are `assign.py` with `sql/assign.sql`, and
`centers.py` with `sql/update.sql`. `fit.py` puts a whole fit together:

1. `coreset.py` draws weighted samples: lightweight coresets (Bachem, Lucic and Krause 2018).
2. `init.py` seeds fits on them by k-means++ (Arthur and Vassilvitskii 2007), and `search.py`
   improves those by splits and merges, as in breathing k-means (Fritzke 2020).
3. `lloyd.py` iterates on all rows (Lloyd 1982). `pruning.py` skips the rows that bounds show
   cannot move (Hamerly 2010), and compresses them (Bradley, Fayyad and Reina 1998).
"""
