"""spark-submit jobs/export.py takes the arguments of `spark-nb export`."""

from spark_nb.app.cli import run_job

if __name__ == "__main__":
    run_job("export")
