"""spark-submit jobs/suggest.py takes the arguments of `spark-nb suggest`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["suggest", *sys.argv[1:]]))
