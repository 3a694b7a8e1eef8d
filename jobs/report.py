"""spark-submit jobs/report.py takes the arguments of `spark-nb report`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["report", *sys.argv[1:]]))
