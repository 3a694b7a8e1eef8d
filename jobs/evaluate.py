"""spark-submit jobs/evaluate.py takes the arguments of `spark-nb evaluate`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
