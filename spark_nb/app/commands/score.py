"""Write one output row for each input row, with its predicted label and probabilities."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.io.ownership import SCORES
from spark_nb.app.run import Run
from spark_nb.app.steps import drift_gate
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.inspection.wording import calibration_line

_SLICES_SHOWN = 31


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser, pinned=True)
    options.add_scores(parser)
    parser.settings(options.AT_SCORING)


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    options.check_output(run, SCORES)
    state = options.state_to_score(run)
    drift_gate.check_limits(run.args, state.spec)
    check_columns(run, run.args.input, source_roles(state.spec), also=run.args.keep or ())
    run.start_spark()
    from spark_nb.app.steps.scoring_job import ScoringJob

    return ScoringJob(run, state.spec).publish(state)


def show(facts: dict[str, Any], args: Namespace) -> None:
    lines = {"output": args.output, "model version": facts["model_id"], "rows scored": facts["rows_read"]}
    slices, left_alone = facts.get("slices", {}), facts.get("slices_without_rows", [])
    if left_alone:
        more = f" and {len(left_alone) - _SLICES_SHOWN:,} more" * (len(left_alone) > _SLICES_SHOWN)
        lines["no rows, so left alone"] = ", ".join(left_alone[:_SLICES_SHOWN]) + more
    console.fields(lines | calibration_line(facts) | console.skipped(facts) | {"time": f"{facts['seconds']} s"})
    if slices and len(slices) + len(left_alone) > 1:
        rows = [[name, figures["rows_read"]] for name, figures in slices.items()]
        console.table(["slice", "rows scored"], rows, _SLICES_SHOWN)
    if mix := sorted(facts["drift"].get("classes", []), key=lambda row: -row["now"]):
        console.table(
            ["predicted", "share", "in training"], [[str(r["label"]), r["now"], r["training"]] for r in mix], 10
        )
