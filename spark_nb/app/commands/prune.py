"""Delete old versions. The current one stays, and so do staged ones and any that a run may still be reading."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, positive
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.core.inspection.wording import counted
from spark_nb.errors import InputError
from spark_nb.store.retention import REMOTE_GRACE_HOURS, Retention, prune


def configure(parser: Parser) -> None:
    options.add_model(parser)
    parser.option("keep_versions", "how many versions stay, counting the current one", type=positive, metavar="N")
    grace = f"spare a version this long after it was replaced (default: {REMOTE_GRACE_HOURS:g}; 0 on a local disk)"
    parser.option("grace_hours", grace, type=float, metavar="HOURS")
    parser.several("discard", "staged versions to delete", "ID", default=[])
    parser.switch("dry_run", "list what would be deleted, and delete nothing")


def execute(run: Run) -> dict[str, Any]:
    args = run.args
    if not (args.keep_versions or args.discard):
        raise InputError("prune needs to know what to keep; pass --keep-versions N, or --discard ID")
    retention = Retention(args.keep_versions, args.grace_hours, discard=args.discard)
    run.check_paths()
    facts, current = prune(run.store(), retention, args.dry_run), run.store().current()
    return {"model_id": current and current.model_id, "dry_run": args.dry_run, **facts}


def show(facts: dict[str, Any], args: Namespace) -> None:
    removed, kept = counted(len(facts["removed"]), "version"), len(facts["kept"])
    print(f"Would remove {removed} and keep {kept:,}." if args.dry_run else f"Removed {removed} and kept {kept:,}.")
    fates = dict.fromkeys(facts["removed"], "would be removed" if args.dry_run else "removed")
    fates |= {model_id: f"kept: {reason}" for model_id, reason in facts["kept"].items()}
    console.table(["version", ""], sorted(fates.items(), reverse=True), 100)
