"""Scores an input into an output: the part that `score` and `classify` share."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.app import sources
from spark_nb.app.run import Run
from spark_nb.app.sinks import open_sink
from spark_nb.app.sinks.base import Scored, Sink
from spark_nb.app.sources import Source
from spark_nb.core.columns.schema import locate
from spark_nb.core.lineage import new_id
from spark_nb.core.model import Model, scoring_facts
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError, NoRows
from spark_nb.spark import scoring
from spark_nb.spark.columns import Inputs, in_few_partitions, quoted

_ADDED = ("predicted_label", "confidence", "probabilities", "model_id")


class ScoringJob:
    """Everything is checked when it is made, so that no fault shows only after the long part."""

    def __init__(self, run: Run, spec: Spec, also_read: list[str] | None = None) -> None:
        args = run.args
        self._run, self._spec = run, spec
        try:
            self.source: Source = sources.read(run, args.input, args.where, args.partition)
            self._kept = self._kept_columns(self.source.frame)
        except NoRows:
            if not args.allow_empty:
                raise
            self.source = sources.without_files(run, args.input, spec.feature_columns, args.partition)
            self._kept = self.source.part.columns
        Inputs.of(self.source.frame, spec)
        self._sink: Sink = open_sink(run, self.source.part, self.source.folders + (also_read or []))

    def publish(self, model: Model, model_id: str) -> dict[str, Any]:
        args, frame = self._run.args, in_few_partitions(self.source.frame)
        struct = f"scores_{new_id()}".replace("-", "_")
        outputs = {
            "predicted_label": scoring.predicted_label(model),
            "confidence": scoring.CONFIDENCE,
            "probabilities": scoring.likeliest(model, args.top_k),
        }
        scores = scoring.Scorer(model).column(frame, self._spec, outputs, tallied=True)
        frame = frame.select("*", scores.alias(struct)).select(
            *(F.col(quoted(name)) for name in self._kept),
            *(F.col(struct)[name].alias(args.prefix + name) for name in outputs),
            F.lit(model_id).alias(args.prefix + "model_id"),
            F.col(struct)[scoring.TALLY].alias(f"{struct}_tally"),
        )
        with self._run.step("Scoring"):
            tally = self._sink.publish(Scored(frame, f"{struct}_tally", self._approve))
        output = {"name": args.output, "format": self._sink.format}
        return {"model_id": model_id, **scoring_facts(tally), "input": self.source.facts, "output": output}

    def _approve(self, tally: Tally) -> None:
        if not tally.rows("rows_read") and not self._run.args.allow_empty:
            raise NoRows(f"partition {self.source.part} of the input" if self.source.part else "the input")

    def _kept_columns(self, frame: DataFrame) -> list[str]:
        args, names = self._run.args, frame.columns
        wanted = names if args.keep is None else [*args.keep, *self.source.part.columns]
        kept = list(dict.fromkeys(names[place] for place in locate(wanted, names)))
        added = {(args.prefix + name).casefold() for name in _ADDED}
        if clashes := [name for name in kept if name.casefold() in added]:
            raise InputError(f"the input already has a column {clashes[0]!r}; name the new columns with --prefix")
        return kept
