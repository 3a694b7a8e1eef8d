"""spark-submit jobs/score.py takes the arguments of `spark-nb score`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["score", *sys.argv[1:]]))
