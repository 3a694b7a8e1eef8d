"""spark-submit jobs/update.py takes the arguments of `spark-nb update`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("update")
