"""spark-submit jobs/prune.py takes the arguments of `spark-nb prune`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("prune")
