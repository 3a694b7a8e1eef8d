"""Two Airflow DAGs to copy: one retrains behind the quality gate, and one updates. Each then scores the day.

They read the Variable `spark_nb`, which docs/airflow.md describes. Any task can be retried or backfilled.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable

CONNECTION = "spark_default"
DAY_COLUMN = "day"

# A run that was triggered by hand may have no logical date, and then takes yesterday.
DAY = "{{ (dag_run.logical_date or dag_run.run_after - macros.timedelta(days=1)) | ds }}"
COMPLETE_DAYS = f"{DAY_COLUMN} < current_date()"  # a day is recorded as counted, so it must not be half there


def setting(name: str) -> str:
    return "{{ var.json.spark_nb." + name + " }}"


def job(command: str, *arguments: str) -> SparkSubmitOperator:
    return SparkSubmitOperator(
        task_id=command,
        conn_id=CONNECTION,
        # Without its connection the operator would submit to YARN. Naming it here makes that an error.
        name=f"spark-nb {command} on " + "{{ conn." + CONNECTION + ".conn_id }}",
        application=f"{setting('jobs')}/{command}.py",
        py_files=setting("zip"),
        application_args=["--model", setting("model"), *arguments],
    )


def daily(dag_id: str) -> DAG:
    return DAG(
        dag_id,
        schedule=CronDataIntervalTimetable("0 2 * * *", timezone="UTC"),  # a run's date is the day that has ended
        start_date=datetime(2026, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_runs=1,
        default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
    )


def learn(command: str, where: str, *arguments: str) -> SparkSubmitOperator:
    """The model records each day that it counts, and an update passes over the days that it holds."""
    gate = ["--validate-on", setting("validation"), "--min-accuracy", setting("min_accuracy")]
    return job(command, "--input", setting("labelled"), "--where", where, "--batch-col", DAY_COLUMN, *gate, *arguments)


def score() -> SparkSubmitOperator:
    return job(
        "score", "--input", setting("input"), "--output", setting("output"), "--partition", f"{DAY_COLUMN}={DAY}"
    )


with daily("spark_nb_train") as train_dag:
    # Training takes no account of the run's date, so a backfill cannot put an old model in a newer one's place.
    learn("train", COMPLETE_DAYS, "--config", setting("config")) >> score()

with daily("spark_nb_update") as update_dag:
    learn("update", f"{DAY_COLUMN} = '{DAY}' AND {COMPLETE_DAYS}") >> score()
