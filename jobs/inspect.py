"""spark-submit jobs/inspect.py takes the arguments of `spark-nb inspect`."""

import os
import sys

if __name__ == "inspect":
    # Python looks beside a script first, so every job gets this file when it wants the standard library's.
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    del sys.modules["inspect"]
    __import__("inspect")
elif __name__ == "__main__":
    from spark_nb.app.cli import run_job

    run_job("inspect")
