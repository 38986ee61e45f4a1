"""The bookkeeping tables: models, their runs, and the migrations of their format."""
