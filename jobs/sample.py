"""spark-submit jobs/sample.py takes the arguments of `spark-nb sample`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("sample")
