"""spark-submit jobs/suggest.py takes the arguments of `spark-nb suggest`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("suggest")
