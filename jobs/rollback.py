"""spark-submit jobs/rollback.py takes the arguments of `spark-nb rollback`."""

import sys

from spark_nb.app.cli import main

if __name__ == "__main__":
    sys.exit(main(["rollback", *sys.argv[1:]]))
