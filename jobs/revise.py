"""spark-submit jobs/revise.py takes the arguments of `spark-nb revise`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["revise", *sys.argv[1:]]))
