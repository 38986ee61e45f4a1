PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/plot.installed
	$(BIN)/kmeans-sql demo

test: .venv/test.installed
	$(BIN)/pytest -n auto

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Installs the package with the extra of that name.
.venv/%.installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
