"""spark-submit jobs/train.py takes the arguments of `spark-nb train`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("train")
