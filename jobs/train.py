"""spark-submit jobs/train.py takes the arguments of `spark-nb train`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
