"""spark-submit jobs/evaluate.py takes the arguments of `spark-nb evaluate`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("evaluate")
