"""The entry point of `spark-nb` and of the scripts in jobs/: it turns every ending into an exit status."""

import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence

from spark_nb.app import arguments, console
from spark_nb.app.commands import COMMANDS
from spark_nb.app.glue import drop_glue_arguments
from spark_nb.app.redaction import Secrets
from spark_nb.app.run import Run
from spark_nb.errors import InputError
from spark_nb.store.log import ConcurrentWriteError

_TRACE_LINES = 60


def run_job(command: str) -> None:
    """Run a script of jobs/. Success raises no SystemExit, which Databricks would count as a failure."""
    if status := main([command, *drop_glue_arguments(sys.argv[1:])]):
        sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    secrets = Secrets(argv)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a polite kill cleans up too
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the locale lacks must not fail a good run
    done = False
    try:
        args = arguments.parse(argv, COMMANDS)
        command = COMMANDS[args.command]
        with console.warnings_logged(), Run(args, secrets) as run:
            facts = run.report(command.execute(run))
        done = True
        command.show(facts, args)
        sys.stdout.flush()
        return 0
    except InputError as error:
        status, message = 2, str(error)
    except ConcurrentWriteError as error:
        status, message = 1, str(error)
    except BrokenPipeError as error:
        if done:  # whoever read the summary, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        status, message = 1, _cause(error)
    except KeyboardInterrupt:
        status, message = 1, "interrupted"
    except Exception as error:
        lines = secrets.hide(traceback.format_exc()).splitlines()
        trace = [line for line in lines if not line.startswith("\tat ")]  # the JVM's frames say little
        print(*map(console.printable, trace[-_TRACE_LINES:]), sep="\n", file=sys.stderr)
        status, message = 1, _cause(error)
    sys.stdout.flush()
    print("error:", console.printable(secrets.hide(message)), file=sys.stderr, flush=True)
    return status


def _cause(error: Exception) -> str:
    lines = [line.strip(": ") for line in str(error).splitlines() if line.strip()] or [""]
    from_java = lines[0].startswith("An error occurred while calling") and len(lines) > 1
    return lines[1] if from_java else f"{type(error).__name__}: {lines[0]}"
