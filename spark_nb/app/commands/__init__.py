"""One module for each command, with `configure(parser)`, `execute(run)` and `show(facts, args)`.

A command imports the Spark layer only once it has a session, so that `--help` and every check that needs no
Spark are quick, and work without pyspark.
"""

from spark_nb.app.commands import evaluate, inspect, rollback, score, train

COMMANDS = {"train": train, "score": score, "evaluate": evaluate, "inspect": inspect, "rollback": rollback}
