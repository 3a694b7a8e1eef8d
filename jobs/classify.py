"""spark-submit jobs/classify.py takes the arguments of `spark-nb classify`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("classify")
