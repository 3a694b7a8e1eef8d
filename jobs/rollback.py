"""spark-submit jobs/rollback.py takes the arguments of `spark-nb rollback`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("rollback")
