PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint sql

demo: .venv/plot.installed
	$(BIN)/kmeans-sql demo
	$(BIN)/kmeans-sql report PERFIL --out perfil.html

test: .venv/test.installed
	$(BIN)/pytest -n auto

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Regenerates sql/ and migrations/ from the templates.
sql: .venv/test.installed
	$(BIN)/python -m kmeans_sql.procedures

# Installs the package with the extra of that name.
.venv/%.installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
