"""Score the input straight from labelled examples, with no stored model."""

from typing import Any

from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options, score
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.io.ownership import SCORES
from spark_nb.app.run import Run
from spark_nb.app.steps import drift_gate
from spark_nb.core import derived
from spark_nb.core.columns.schema import roles, source_roles
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS, Role, settings_with
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, NoRows

show = score.show


def configure(parser: Parser) -> None:
    parser.option("examples", "the labelled rows to learn from", needed=True, metavar="DATA")
    parser.option("examples_where", "a SQL filter on those rows", metavar="SQL")
    options.add_input(parser)
    options.add_scores(parser)
    fitted = (*settings_with(Role.TUNING), "target_precision")  # these need held-out rows, which only train draws
    parser.settings(name for name in SETTINGS if name not in fitted)


def execute(run: Run) -> dict[str, Any]:
    args, spec = run.args, Spec(**given_settings(run.args))
    drift_gate.check_limits(args, spec)
    derived.check_used(spec.derive, [*roles(spec, "label", "weight"), *(args.keep or ())])
    run.check_paths()
    options.check_output(run, SCORES)
    check_columns(run, args.examples, source_roles(spec, "label", "weight"))
    check_columns(run, args.input, source_roles(spec), also=args.keep or ())
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.app.steps.scoring_job import ScoringJob
    from spark_nb.spark.training.aggregate import aggregate_for_requests

    no_examples = InputError(f"--examples {args.examples} has no rows; check its source and any filter")
    try:
        examples = sources.read(run, args.examples, args.examples_where, source_roles(spec, "label", "weight"))
    except NoRows:
        raise no_examples from None
    job = ScoringJob(run, spec, [examples])
    with run.step("Counting the examples"):
        stats = aggregate_for_requests(examples.frame, job.source.frame, spec)
    if not stats.tally.rows("rows_read"):
        raise no_examples
    facts = job.publish(ModelState(spec, stats, TrainingMetadata(()), has_unpruned=False))
    return {**facts, "examples": {**examples.facts, **stats.facts}}
