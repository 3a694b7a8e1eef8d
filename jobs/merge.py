"""spark-submit jobs/merge.py takes the arguments of `spark-nb merge`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["merge", *sys.argv[1:]]))
