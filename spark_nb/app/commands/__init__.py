"""One module for each command, with `configure(parser)`, `execute(run)` and `show(facts, args)`.

A command imports the Spark layer only once it has a session, so that `--help` and every check that needs no
Spark are quick, and work without pyspark.
"""

from importlib import import_module

_NAMES = (
    "train",
    "score",
    "evaluate",
    "update",
    "merge",
    "revise",
    "classify",
    "inspect",
    "report",
    "sample",
    "suggest",
    "promote",
    "rollback",
    "prune",
    "export",
)
COMMANDS = {name: import_module(f"{__name__}.{name}") for name in _NAMES}
