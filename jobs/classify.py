"""spark-submit jobs/classify.py takes the arguments of `spark-nb classify`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["classify", *sys.argv[1:]]))
