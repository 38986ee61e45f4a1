"""A DAG for Airflow 3.2 or later that runs nightly.toml, and retries only when that can help.

Copy this file and nightly.toml to the DAGs folder, install kmeans-sql on the workers, and
store the database's URL in the Airflow variable `kmeans_sql_secret_url`.
"""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from airflow.sdk import Variable, dag, task
from airflow.sdk.exceptions import AirflowFailException


@dag(schedule="30 2 * * *", start_date=datetime(2025, 1, 1, tzinfo=UTC), max_active_runs=1)
def kmeans_nightly():
    @task(retries=3, retry_delay=timedelta(minutes=10))
    def segment():
        import kmeans_sql

        with kmeans_sql.connect(Variable.get("kmeans_sql_secret_url")) as db:
            steps = db.job(Path(__file__).with_name("nightly.toml"))
        for step in steps:
            print(json.dumps(step.to_dict(), default=str))
        errors = [step.error for step in steps if step.error]
        for error in errors:
            if isinstance(error, kmeans_sql.BusyError):
                raise error
        if errors:
            # A gate or unusable data: the same rows would fail again.
            raise AirflowFailException("\n".join(map(str, errors)))

    segment()


kmeans_nightly()
