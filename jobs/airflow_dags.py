"""Two Airflow DAGs to copy: one retrains and one updates, each behind the quality gate. Both then score the day.

They read the Variable `spark_nb`, which docs/airflow.md describes. Any task can be retried or backfilled.
"""

import re
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException
from airflow.timetables.interval import CronDataIntervalTimetable

CONNECTION = "spark_default"
DAY_COLUMN = "day"
TIME_ZONE = "UTC"  # the zone in which the days of DAY_COLUMN begin, whatever the cluster's is

DAY = "{{ day_of(dag_run) }}"
COMPLETE_DAYS = f"{DAY_COLUMN} < '{{{{ today() }}}}'"  # a day is recorded as counted, so it must not be half there


def day_of(run: Any) -> str:
    """A run that was triggered by hand may have no logical date, and then takes yesterday."""
    day = (run.logical_date or run.run_after).astimezone(ZoneInfo(TIME_ZONE)).date()
    return str(day if run.logical_date else day - timedelta(days=1))


def today() -> str:
    return str(datetime.now(ZoneInfo(TIME_ZONE)).date())


def setting(name: str, default: object = None) -> str:
    return "{{ var.json.spark_nb" + (f".{name}" if default is None else f".get({name!r}, {default!r})") + " }}"


class LearnOperator(SparkSubmitOperator):
    """Status 2 is a refused model or a fault in the arguments or data. Of those, only late rows can mend themselves."""

    def execute(self, context: Any) -> None:
        self.application_args: list[str] = [
            word for word in self.application_args if word != ""
        ]  # a switch that is off
        try:
            super().execute(context)
        except Exception as error:
            if re.search(r"code is: 2\b", str(error)) and "has no rows" not in str(error):
                raise AirflowFailException(str(error)) from error
            raise


def job(operator: type[SparkSubmitOperator], command: str, *arguments: str, **options: Any) -> SparkSubmitOperator:
    return operator(
        task_id=command,
        conn_id=CONNECTION,
        # Without its connection the operator would submit to YARN. Naming it here makes that an error.
        name=f"spark-nb {command} on " + "{{ conn." + CONNECTION + ".conn_id }}",
        application=f"{setting('jobs')}/{command}.py",
        py_files=setting("zip"),
        conf={"spark.sql.session.timeZone": TIME_ZONE},
        application_args=["--model", setting("model"), *arguments],
        **options,
    )


def daily(dag_id: str) -> DAG:
    return DAG(
        dag_id,
        schedule=CronDataIntervalTimetable("0 2 * * *", timezone=TIME_ZONE),  # a run's date is the day that has ended
        start_date=datetime(2026, 1, 1, tzinfo=ZoneInfo(TIME_ZONE)),
        catchup=False,
        max_active_runs=1,
        default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
        user_defined_macros={"day_of": day_of, "today": today},
    )


def learn_and_score(command: str, where: str, *arguments: str) -> None:
    rows = ["--input", setting("labelled"), "--where", where, "--batch-col", DAY_COLUMN]
    gate = ["--validate-on", setting("validation"), "--min-accuracy", setting("min_accuracy", 0)]
    gate += ["--max-regression", setting("max_regression", "macro_f1=0.02")]
    gate += ["{{ '--held-out' if var.json.spark_nb.get('held_out') else '' }}"]
    learn = job(LearnOperator, command, *rows, *gate, "--keep-versions", setting("keep_versions", 30), *arguments)
    day = ["--input", setting("input"), "--output", setting("output"), "--partition", f"{DAY_COLUMN}={DAY}"]
    score = job(SparkSubmitOperator, "score", *day, trigger_rule="all_done")  # by the current version, come what may
    learn >> score
    [learn, score] >> EmptyOperator(task_id="done")  # a run's state is that of its last tasks, so a refusal shows


with daily("spark_nb_train") as train_dag:
    # Training takes no account of the run's date, so a backfill cannot put an old model in a newer one's place.
    learn_and_score("train", COMPLETE_DAYS, "--config", setting("config"))

with daily("spark_nb_update") as update_dag:
    # An update passes over the days that the model holds, so this also picks up any day that was missed.
    learn_and_score("update", f"{DAY_COLUMN} <= '{DAY}' AND {COMPLETE_DAYS}")
