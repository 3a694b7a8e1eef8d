"""spark-submit jobs/promote.py takes the arguments of `spark-nb promote`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("promote")
