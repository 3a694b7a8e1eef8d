"""Scores an input into an output: the part that `score` and `classify` share."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.app.io import sources
from spark_nb.app.io.sinks import open_sink
from spark_nb.app.io.sinks.base import Scored, Sink, tally_column
from spark_nb.app.io.sources import Source
from spark_nb.app.run import Run
from spark_nb.app.steps import drift_gate
from spark_nb.core.columns.schema import locate, roles
from spark_nb.core.evaluation.drift import drift_report
from spark_nb.core.model.classifier import scoring_facts
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.partitioning import in_few_partitions
from spark_nb.spark.schema import InputColumns, quoted
from spark_nb.spark.scoring import outputs
from spark_nb.spark.scoring.udf import Scorer

_ADDED = ("predicted_label", "confidence", "probabilities", "model_id")


class ScoringJob:
    """Everything is checked when it is made, so that no fault shows only after the long part."""

    def __init__(self, run: Run, spec: Spec, also_read: list[str] | None = None) -> None:
        args = run.args
        self._run, self._spec = run, spec
        try:
            self.source: Source = sources.read(run, args.input, args.where, roles(spec), args.partition)
            self._kept = self._kept_columns(self.source.frame)
        except NoRows:
            if not args.allow_empty:
                raise
            self.source = sources.without_files(run, args.input, spec.feature_columns, args.partition)
            self._kept = self.source.part.columns
        InputColumns.of(self.source.frame, spec)
        self._sink: Sink = open_sink(run, self.source.part, self.source.folders + (also_read or []))

    def publish(self, state: ModelState) -> dict[str, Any]:
        args, model, frame = self._run.args, state.classifier, in_few_partitions(self.source.frame)
        tallies = tally_column()
        struct = f"{tallies}_scores"
        added = {
            "predicted_label": outputs.predicted_label(model),
            "confidence": outputs.CONFIDENCE,
            "probabilities": outputs.likeliest(model, args.top_k),
            **({"explanation": outputs.EXPLANATION} if args.explain else {}),
        }
        scores = Scorer(model).column(frame, self._spec, added, args.explain, tallied=True)
        frame = frame.select("*", scores.alias(struct)).select(
            *(F.col(quoted(name)) for name in self._kept),
            *(F.col(struct)[name].alias(args.prefix + name) for name in added),
            F.lit(state.model_id).alias(args.prefix + "model_id"),
            F.col(struct)[outputs.TALLY].alias(tallies),
        )
        facts: dict[str, Any] = {"model_id": state.model_id, "input": self.source.facts}
        facts |= {"output": {"name": args.output, "format": self._sink.format}}

        def approve(tally: Tally) -> None:
            if not (rows := tally.rows("rows_read")) and not args.allow_empty:
                raise NoRows(f"partition {self.source.part} of the input" if self.source.part else "the input")
            facts.update(scoring_facts(tally), drift=(moved := drift_report(state, tally)))
            facts["calibration"] = state.metadata.facts["calibration"]
            for breach in drift_gate.breaches(moved, rows, args):
                self._run.report({**facts, "published": False})
                raise InputError(f"nothing was published: {breach}")

        with self._run.step("Scoring"):
            self._sink.publish(Scored(frame, tallies, approve))
        return {**facts, "published": True}

    def _kept_columns(self, frame: DataFrame) -> list[str]:
        args, names = self._run.args, frame.columns
        wanted = names if args.keep is None else [*args.keep, *self.source.part.columns]
        kept = list(dict.fromkeys(names[index] for index in locate(wanted, names)))
        added = {(args.prefix + name).casefold() for name in _ADDED + ("explanation",) * bool(args.explain)}
        if clashes := [name for name in kept if name.casefold() in added]:
            raise InputError(f"the input already has a column {clashes[0]!r}; name the new columns with --prefix")
        return kept
