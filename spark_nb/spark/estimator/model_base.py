"""Keeps a model's learned state in step with its Params, which a user may change after training."""

from typing import Any, Self

from pyspark.sql import DataFrame

from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.revise import revise_spec, revise_state
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.spark.estimator.params import NaiveBayesParams
from spark_nb.spark.scoring.transform import label_slots
from spark_nb.spark.scoring.udf import Scorer


class ModelBase(NaiveBayesParams):
    def __init__(self, state: ModelState) -> None:
        super().__init__()
        self._state, self._scorer = state, Scorer(state.classifier)
        self._slots = 0  # the length of the vectors where each label is its own index and some are unused, or 0
        self._adopt(state.spec)

    @property
    def classes(self) -> list[Any]:
        """The labels in sorted order, which is the order of `probability`."""
        values = self._scorer.classifier.classes.values
        return list(map(type(values[0]), range(self._slots))) if self._slots else list(values)

    def _like(self, source: NaiveBayesParams) -> Self:
        """Take over the uid and the output columns, so that parameter maps made for the source apply here."""
        self._resetUid(source.uid)
        source._copyValues(self)
        self._adopt(self._state.spec)
        return self

    def _successor(self, state: ModelState, *parents: "ModelBase", rows: DataFrame | None = None) -> Self:
        """The model that follows this one. Each label stays at its index in the vectors, if it was there."""
        model = type(self)(state)._like(self)
        declared = 0 if rows is None else label_slots(rows, state.classifier, False)
        slots, classes = max(declared, self._slots, *(one._slots for one in parents)), state.classifier.classes
        if slots and classes.values[0] >= 0:
            slots = max(slots, int(classes.values[-1]) + 1)
            model._slots = slots if len(classes) < slots <= state.spec.max_classes else 0
        return model

    def _current_state(self) -> ModelState:
        """What was learned, under the parameters as they are now."""
        if (spec := self._classifier().spec) != self._state.spec:
            self._state = revise_state(self._state, spec)
        return self._state

    def _classifier(self) -> Classifier:
        """The table under the parameters as they are now, which `_scorer` then serves."""
        spec = self._decision_spec()
        if not self._scorer.classifier.same_table_as(spec):
            self._state = revise_state(self._state, spec)
            self._scorer = Scorer(self._state.classifier)
        return self._scorer.classifier.with_decision_rule(spec)

    def _decision_spec(self) -> Spec:
        spec, fitted = self._spec(), self._state.spec
        if spec.target_precision and spec != fitted:  # its threshold was fitted, and must not go stale
            changes = {name: value for name, value in spec.to_dict().items() if value != getattr(fitted, name)}
            spec = revise_spec(fitted, changes, has_rows=False)
            self._set(targetPrecision=spec.target_precision)
        if isinstance(spec.thresholds, tuple) and len(spec.thresholds) == self._slots:
            last = int(self._scorer.classifier.classes.values[-1])
            return spec.replace(thresholds=spec.thresholds[: last + 1])
        return spec
