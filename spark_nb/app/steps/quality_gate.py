"""The quality gate: a new version is published only if it does well enough on held-out rows."""

from typing import Any

from spark_nb.app.arguments import Parser, share
from spark_nb.app.run import Run
from spark_nb.core.columns.schema import roles
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import flag
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, NoRows

_METRICS = ("accuracy", "macro_f1")


def add_gate(parser: Parser) -> None:
    parser.option("validate_on", "labelled rows to evaluate the new version on", metavar="DATA")
    parser.option("validate_where", "a SQL filter on those rows", metavar="SQL")
    for metric in _METRICS:
        parser.option(f"min_{metric}", "publish only if it reaches this there", type=share, metavar="X")


class Gate:
    def __init__(self, run: Run) -> None:
        self._run, args = run, run.args
        self._least = {metric: least for metric in _METRICS if (least := getattr(args, f"min_{metric}")) is not None}
        self.facts: dict[str, Any] = {}
        if (self._least or args.validate_where) and not args.validate_on:
            raise InputError("the quality gate has no rows to judge by; add --validate-on")

    def prepare(self, spec: Spec) -> None:
        """Open and check the validation rows, before any time goes into training."""
        from spark_nb.app.io import sources
        from spark_nb.spark.schema import InputColumns

        if name := self._run.args.validate_on:
            try:
                self._source = sources.read(self._run, name, self._run.args.validate_where, roles(spec, "label"))
                if self._source.frame.isEmpty():
                    raise NoRows()
            except NoRows:  # --allow-empty must not open the gate
                raise InputError(f"--validate-on {name} has no rows; check its source and filter") from None
            InputColumns.of(self._source.frame, spec, "label")

    def approve(self, state: ModelState) -> None:
        from spark_nb.spark.scoring.evaluate import evaluate
        from spark_nb.spark.scoring.udf import Scorer

        if not self._run.args.validate_on:
            return state.check()
        model = state.classifier
        figures = evaluate(Scorer(model), self._source.frame, state.spec).to_report(model)
        self.facts = {"validation": {**figures, "input": self._source.facts}}
        for metric, least in self._least.items():
            if figures[metric] < least:
                self._run.report({"published": False, **state.stats.facts, **self.facts})
                raise InputError(
                    f"the new model's {metric} is {figures[metric]:.4f}, below {flag(f'min_{metric}')} {least:g}, "
                    "so it was not published and the current version stays; check the training data"
                )
