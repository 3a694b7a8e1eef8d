"""spark-submit jobs/report.py takes the arguments of `spark-nb report`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("report")
