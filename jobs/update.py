"""spark-submit jobs/update.py takes the arguments of `spark-nb update`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["update", *sys.argv[1:]]))
