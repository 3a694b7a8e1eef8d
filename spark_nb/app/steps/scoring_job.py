"""Scores an input into an output: the part that `score` and `classify` share."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F

from spark_nb.app.io import sources
from spark_nb.app.io.ownership import SCORE_COLUMNS, SCORES
from spark_nb.app.io.sinks import open_sink
from spark_nb.app.io.sinks.base import Scored
from spark_nb.app.io.sources import Source
from spark_nb.app.run import Run
from spark_nb.app.steps import drift_gate
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.evaluation.drift import drift_report
from spark_nb.core.model.classifier import scoring_facts
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.partitioning import in_few_partitions
from spark_nb.spark.quoting import quoted
from spark_nb.spark.schema import InputColumns, resolve, scratch_column
from spark_nb.spark.scoring import outputs
from spark_nb.spark.scoring.udf import Scorer


class ScoringJob:
    """Everything is checked when it is made, so that no fault shows only after the long part."""

    def __init__(self, run: Run, spec: Spec, other_inputs: Sequence[Source] = ()) -> None:
        args = run.args
        self._run, self._spec, self._has_files = run, spec, True
        try:
            self.source: Source = sources.read(run, args.input, args.where, source_roles(spec), args.partition)
            self._kept = self._kept_columns()
        except NoRows:
            if not args.allow_empty:
                raise
            self.source = sources.without_files(run, args.input, spec.feature_columns, args.partition)
            self._kept, self._has_files = {name: F.col(quoted(name)) for name in self.source.part.columns}, False
        InputColumns.of(self.source.frame, spec)
        self._sink = open_sink(run, SCORES, self.source.part, [self.source, *other_inputs])

    def publish(self, state: ModelState) -> dict[str, Any]:
        args, model, frame = self._run.args, state.classifier, in_few_partitions(self.source.frame)
        tally_column, struct = scratch_column(), scratch_column()
        added = {
            "predicted_label": outputs.predicted_label(model),
            "confidence": outputs.CONFIDENCE,
            "probabilities": outputs.likeliest(model, args.top_k),
            **({"explanation": outputs.EXPLANATION} if args.explain else {}),
        }
        by = self.source.part.slice_number
        frame = (
            Scorer(model)
            .with_struct(frame, self._spec, struct, added, args.explain, tallied=True, by=by)
            .select(
                *(column.alias(name) for name, column in self._kept.items()),
                *(F.col(struct)[name].alias(args.prefix + name) for name in added),
                F.lit(state.model_id).alias(args.prefix + "model_id"),
                F.col(struct)[outputs.TALLY].alias(tally_column),
            )
        )
        facts: dict[str, Any] = {"model_id": state.model_id, "input": self.source.facts}
        facts |= {"output": {"name": args.output, "format": self._sink.format}}
        facts["calibration"] = state.metadata.to_report()["calibration"]

        def approve(tallies: dict[int, Tally]) -> list[int]:
            return self._approve(state, tallies, facts)

        with self._run.step("Scoring"):
            replaced = self._sink.publish(Scored(frame, tally_column, approve, is_placeholder=not self._has_files))
        return {**facts, "published": bool(replaced)}

    def _approve(self, state: ModelState, tallies: dict[int, Tally], facts: dict[str, Any]) -> list[int]:
        """Choose the slices to replace, and add their figures to `facts`. If one is at fault, none is published."""
        args, part = self._run.args, self.source.part
        slices = part.slices
        numbers = [number for number, one in enumerate(slices) if number in tallies or not one.in_range]
        empty = [slices[number] for number in numbers if number not in tallies]
        if (empty or not numbers) and not args.allow_empty:
            raise NoRows(f"partition {empty[0] if empty else part} of the input" if part else "the input")
        figures = {str(slices[number]): _figures(state, tallies.get(number, Tally())) for number in numbers}
        breaches = {
            name: list(drift_gate.breaches(one["drift"], one["rows_read"], args)) for name, one in figures.items()
        }
        facts.update(_figures(state, Tally.merge(tallies.values())))
        if part:
            facts["slices"] = {name: {**one, "breaches": breaches[name]} for name, one in figures.items()}
            facts["slices_without_rows"] = [name for name in map(str, slices) if name not in figures]
        if faulty := [name for name, found in breaches.items() if found]:
            self._run.report({**facts, "published": False})
            others = f" (and {len(faulty) - 1:,} more; see --report)" * (len(faulty) > 1)
            where = f"in partition {faulty[0]}{others}, " if part else ""
            raise InputError(f"nothing was published: {where}{breaches[faulty[0]][0]}")
        return numbers

    def _kept_columns(self) -> dict[str, Column]:
        """The input's columns that are copied to the output, by their names there."""
        args, frame = self._run.args, self.source.frame
        wanted = frame.columns if args.keep is None else [*args.keep, *self.source.part.columns]
        fix = "leave it out by naming the columns to copy with --keep"
        kept = {one.field.name: one.column for one in resolve(frame, wanted, self._spec if args.keep else None, fix)}
        added = {(args.prefix + name).casefold() for name in SCORE_COLUMNS + ("explanation",) * bool(args.explain)}
        if clashes := [name for name in kept if name.casefold() in added]:
            raise InputError(f"the input already has a column {clashes[0]!r}; name the new columns with --prefix")
        return kept


def _figures(state: ModelState, tally: Tally) -> dict[str, Any]:
    below = tally.rows("rows_below_min_confidence")
    return {**scoring_facts(tally), "rows_below_min_confidence": below, "drift": drift_report(state, tally)}
