"""AWS Glue hands a script its own arguments along with the user's. This takes them out."""

import re
from collections.abc import Sequence
from itertools import dropwhile

# Those of awsglue.utils.getResolvedOptions, and the special parameters of a Glue job.
_ADDED = re.compile(
    r"--(?:[A-Z]+(?:_[A-Z]+)+|(?:Redshift)?TempDir|scriptLocation|continuation-option|encryption-type|job-language"
    r"|datalake-formats|spark-event-logs-path|user-jars-first|executor-cores|additional-python-modules"
    r"|(?:enable|disable|extra|job-bookmark|continuous-log|python-modules|customer|glue|internal|tenant|use|write"
    r"|auto-scale|custom)-[\w-]+)"
)
_RUN_MARKS = ("--JOB_ID", "--JOB_NAME", "--JOB_RUN_ID")


def drop_glue_arguments(argv: Sequence[str]) -> list[str]:
    """Any other unknown argument stays, so that a misspelt flag is still refused."""
    if any(argument.partition("=")[0] in _RUN_MARKS for argument in argv):  # Glue puts a stray value first
        argv = list(dropwhile(lambda argument: not argument.startswith("-"), argv))
    kept, dropping = [], False
    for argument in argv:
        if argument.startswith("--"):
            dropping = bool(_ADDED.fullmatch(argument.partition("=")[0]))
        if not dropping:
            kept.append(argument)
    return kept
