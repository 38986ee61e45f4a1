PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test lint generate test-slow test-wheel test-postgresql-18 test-duckdb-1.5 test-dbt test-spark

demo: .venv/plot.installed
	$(BIN)/kmeans-sql demo
	$(BIN)/kmeans-sql report PERFIL --out perfil.html

test: .venv/test.installed
	$(PYTEST) -m "not slow"

test-slow: .venv/test.installed
	$(PYTEST) -m slow

lint: .venv/lint.installed .venv/plot.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rewrites sql/, migrations/ and kmeans_sql/keywords.py.
generate: .venv/plot.installed
	$(BIN)/python tools/generate.py

# Installs the wheel and the git URL into empty environments, and uses them there.
test-wheel: .venv/test.installed
	$(BIN)/pytest tests/release/installing.py

test-duckdb-1.5: .venv/test.installed
	$(BIN)/pip install --quiet --upgrade --target .venv/duckdb-1.5 "duckdb==1.5.*" "duckdb-cli==1.5.*"
	PYTHONPATH=$(CURDIR)/.venv/duckdb-1.5 KMEANS_SQL_TEST_ENGINES=duckdb $(PYTEST) -k "duckdb or files"

# dbt has an environment of its own. Its latest release downloads a program from GitHub to install.
test-dbt: .venv/test.installed
	$(PYTHON) -m venv .venv/dbt
	.venv/dbt/bin/pip install --quiet "dbt-core<1.11" dbt-duckdb pyarrow --editable .
	KMEANS_SQL_TEST_DBT=$(CURDIR)/.venv/dbt/bin/dbt $(BIN)/pytest tests/reports/test_examples.py -k dbt

# Needs micromamba. The server lacks the extensions that two tests use, so those are skipped.
test-postgresql-18: .venv/test.installed
	server=$$(mktemp -d) && trap 'rm -rf "$$server"' EXIT && chmod 755 "$$server" && \
	micromamba create --quiet --yes --prefix "$$server/env" --channel conda-forge "postgresql>=18" && \
	PATH="$$server/env/bin:$$PATH" KMEANS_SQL_TEST_STRICT= KMEANS_SQL_TEST_ENGINES=postgresql \
	$(PYTEST) -k postgresql tests/core tests/nightly tests/procedures

# Needs Java 17 or later.
test-spark: .venv/test.installed .venv/spark.installed
	KMEANS_SQL_TEST_ENGINES=spark $(BIN)/python -m tests.spark.servers $(PYTEST) -n 2 -k spark

# Installs the package with the extra of that name.
.venv/%.installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
