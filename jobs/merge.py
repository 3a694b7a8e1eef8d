"""spark-submit jobs/merge.py takes the arguments of `spark-nb merge`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("merge")
