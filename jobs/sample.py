"""spark-submit jobs/sample.py takes the arguments of `spark-nb sample`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["sample", *sys.argv[1:]]))
