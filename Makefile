PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint sql test-wheel test-duckdb-1.5 test-spark

demo: .venv/plot.installed
	$(BIN)/kmeans-sql demo
	$(BIN)/kmeans-sql report PERFIL --out perfil.html

test: .venv/test.installed
	$(BIN)/pytest -n auto

lint: .venv/lint.installed .venv/plot.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Regenerates sql/ and migrations/ from the templates.
sql: .venv/plot.installed
	$(BIN)/python -m kmeans_sql.procedures

# Installs the wheel and the git URL into empty environments, and uses them there.
test-wheel: .venv/test.installed
	$(BIN)/pytest tests/release/installing.py

test-duckdb-1.5: .venv/test.installed
	$(BIN)/pip install --quiet --upgrade --target .venv/duckdb-1.5 "duckdb==1.5.*" "duckdb-cli==1.5.*"
	PYTHONPATH=$(CURDIR)/.venv/duckdb-1.5 KMEANS_SQL_TEST_ENGINES=duckdb $(BIN)/pytest -n auto

# Needs Java 17 or later.
test-spark: .venv/test.installed .venv/spark.installed
	KMEANS_SQL_TEST_ENGINES=spark $(BIN)/pytest -k spark

# Installs the package with the extra of that name.
.venv/%.installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
