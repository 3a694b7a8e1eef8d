"""spark-submit jobs/revise.py takes the arguments of `spark-nb revise`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("revise")
