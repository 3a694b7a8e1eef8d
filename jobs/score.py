"""spark-submit jobs/score.py takes the arguments of `spark-nb score`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("score")
