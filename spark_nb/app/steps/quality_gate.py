"""The quality gate: a new version is published only if it does well enough on held-out rows."""

from typing import TYPE_CHECKING, Any

from spark_nb.app.arguments import Parser, share
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.run import Run
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.evaluation.gate import MAX_REGRESSION, MIN, Limit, VersionRefused, parse_limits, ranked_class
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import flag
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, NoRows

if TYPE_CHECKING:
    from spark_nb.app.steps.labelled_input import LabelledInput

_SHORTHANDS = ("accuracy", "macro_f1")


def add_gate(parser: Parser) -> None:
    parser.option("validate_on", "labelled rows to evaluate the new version on", metavar="DATA")
    parser.option("validate_where", "a SQL filter on those rows", metavar="SQL")
    parser.pairs("min", "publish only if this figure is at least NUMBER, such as recall:fraud=0.6")
    parser.pairs("max", "publish only if this figure is at most NUMBER, such as log_loss=0.3")
    parser.pairs("max_regression", "publish only if this figure is at most NUMBER worse than the current version's")
    for name in ("min", "max", "max_regression"):
        parser.options[name].metavar = "METRIC=NUMBER"
    for metric in _SHORTHANDS:
        parser.option(f"min_{metric}", f"the same as --min {metric}=SHARE", type=share, metavar="SHARE")
    parser.option("positive", "of two classes, the one that the ranking figures are for", metavar="LABEL")
    parser.switch("held_out", "vouch that no held-out row was trained on, though its input or batch was")


class Gate:
    def __init__(self, run: Run) -> None:
        self._run, args = run, run.args
        self._limits = parse_limits(min=args.min, max=args.max, max_regression=args.max_regression)
        for metric in _SHORTHANDS:
            if (least := getattr(args, f"min_{metric}")) is not None:
                self._limits.append(Limit(MIN, metric, None, least, f"{flag(f'min_{metric}')} {least:g}"))
        self._positive = ranked_class(self._limits, args.positive)
        self._compares = any(limit.kind == MAX_REGRESSION for limit in self._limits)
        self.facts: dict[str, Any] = {}
        vouches = args.held_out and not (args.command == "revise" and args.input)
        if (self._limits or args.validate_where or args.positive or vouches) and not args.validate_on:
            raise InputError("the quality gate has no rows to judge by; add --validate-on")

    def check_columns(self, spec: Spec) -> None:
        """What can be checked before Spark starts."""
        check_columns(self._run, self._run.args.validate_on, source_roles(spec, "label"))

    def prepare(self, spec: Spec, metadata: TrainingMetadata, training: "LabelledInput | None" = None) -> None:
        """Open and check the validation rows, before any time goes into training."""
        if not (name := self._run.args.validate_on):
            return
        self._run.start_spark()
        from spark_nb.app.steps.labelled_input import LabelledInput
        from spark_nb.spark.schema import InputColumns

        store = self._run.store()
        current = store.open().manifest if self._compares and store.head() else None
        needed = (source_roles(current.spec) if current else {}) | source_roles(spec, "label")
        try:
            self._rows = LabelledInput(self._run, "--validate-on", name, self._run.args.validate_where, needed)
            if self._rows.frame.isEmpty():
                raise NoRows()
        except NoRows:  # --allow-empty must not open the gate
            raise InputError(f"--validate-on {name} has no rows; check its source and filter") from None
        InputColumns.of(self._rows.frame, spec, "label")
        self._rows.check_unseen("the new model", spec, metadata, training)
        if current and self._run.args.command in ("train", "merge"):
            InputColumns.of(self._rows.frame, current.spec)
            self._rows.check_unseen("the current version", spec, current.metadata)

    def approve(self, state: ModelState) -> ModelState:
        if not self._run.args.validate_on:
            state.check()
            return state.with_records(validation=None)
        from spark_nb.spark.lifecycle.validation import validate

        store = self._run.store()
        current = store.open().state(to_score=True) if self._compares and store.head() else None
        try:
            state, self.facts = validate(state, self._rows.frame, self._limits, current, self._positive)
        except VersionRefused as refusal:
            self._run.report({"published": False, "refused": True, **state.stats.facts, **self._named(refusal.report)})
            raise
        self.facts = self._named(self.facts)
        return state

    def _named(self, report: dict[str, Any]) -> dict[str, Any]:
        return report and report | {"validation": report["validation"] | {"input": self._rows.facts}}
