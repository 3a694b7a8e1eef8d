"""The pyspark.ml Estimator and Model. Saved pipelines hold this module's path, so it never moves."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.ml.base import _FitMultipleIterator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLReadable, MLWritable
from pyspark.sql import DataFrame, SparkSession

from spark_nb.core.evaluation.metrics import WANTED_PRECISION
from spark_nb.core.inspection.generate import RowGenerator
from spark_nb.core.inspection.top_features import top_features
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.merge import check_addable, check_decay, merge_states, update_state
from spark_nb.core.model.metadata import TrainingMetadata, batch_ids
from spark_nb.core.model.revise import counts_alike, lacks_statistics, revise_state
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark.errors import input_errors
from spark_nb.spark.estimator.mllib_api import MLlibModelMixin
from spark_nb.spark.estimator.params import NaiveBayesParams
from spark_nb.spark.estimator.persistence import ModelReader, ModelWriter
from spark_nb.spark.scoring.evaluate import evaluate
from spark_nb.spark.scoring.generate import generate_rows
from spark_nb.spark.scoring.transform import label_slots, with_outputs
from spark_nb.spark.scoring.udf import Scorer
from spark_nb.spark.training.aggregate import aggregate, aggregate_for_requests
from spark_nb.spark.training.fit import fit_state
from spark_nb.spark.training.streaming import StreamLearner
from spark_nb.spark.training.update import with_label_type


class NaiveBayes(Estimator["NaiveBayesModel"], NaiveBayesParams, DefaultParamsReadable, DefaultParamsWritable):
    """Naive Bayes over text, categorical, Gaussian, Poisson and Vector columns. See `explainParams()`."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def fitBatch(self, dataset: DataFrame, batchId: str | Sequence[str]) -> "NaiveBayesModel":
        """As `fit`, and names the batches that the rows cover, so that no update or merge counts them again."""
        return self._model_of(fit_state(dataset, self._spec(), self._given(), batchId), dataset)

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, "NaiveBayesModel"]]:
        """Settings that count the same things share one scan. Threads may share the iterator."""
        estimator, lock = self.copy(), threading.Lock()
        counted: list[ModelState] = []

        def fit(index: int) -> NaiveBayesModel:
            one = estimator.copy(paramMaps[index])
            spec = one._spec()
            with lock:
                if alike := [known for known in counted if known.has_unpruned and counts_alike(known.spec, spec)]:
                    state = revise_state(alike[0], spec)
                else:
                    counted.append(state := fit_state(dataset, spec, one._given()))
            return one._model_of(state, dataset, fold=True)

        return _FitMultipleIterator(fit, len(paramMaps))

    def classify(self, examples: DataFrame, requests: DataFrame) -> DataFrame:
        """The same as `fit(examples).transform(requests)`, but only what the requests need reaches the driver."""
        spec = self._spec()
        if spec.tune or spec.calibrate:
            raise InputError(f"classify cannot use {named('tune' if spec.tune else 'calibrate')}; use fit")
        with input_errors():
            scorer = Scorer(Classifier(spec, aggregate_for_requests(examples, requests, spec)))
        return with_outputs(requests, scorer, spec, self._output_names())

    def _fit(self, dataset: DataFrame) -> "NaiveBayesModel":
        return self._model_of(fit_state(dataset, self._spec(), self._given()), dataset)

    def _model_of(self, state: ModelState, dataset: DataFrame, fold: bool = False) -> "NaiveBayesModel":
        model = NaiveBayesModel(state)._like(self)
        model._slots = label_slots(dataset, state.classifier, fold)
        return model


class NaiveBayesModel(Model, NaiveBayesParams, MLlibModelMixin, MLReadable["NaiveBayesModel"], MLWritable):
    """A trained model. A parameter that is changed on it takes effect if that needs no data, or is refused."""

    def __init__(self, state: ModelState) -> None:
        super().__init__()
        self._state, self._scorer, self._slots = state, Scorer(state.classifier), 0
        self._adopt(state.spec)

    @property
    def classes(self) -> list[Any]:
        """The labels in sorted order, which is the order of `probability`."""
        values = self._scorer.classifier.classes.values
        return list(map(type(values[0]), range(self._slots))) if self._slots else list(values)

    @property
    def numClasses(self) -> int:
        return len(self.classes)

    @property
    def summary(self) -> dict[str, Any]:
        """What training read and skipped, the batches that the model holds, and what tuning found."""
        return self._state.stats.facts | self._state.metadata.facts | {"batches": self._state.metadata.batches}

    def evaluate(self, dataset: DataFrame, positive: Any = None, precision: float = WANTED_PRECISION) -> dict[str, Any]:
        """The figures that the `evaluate` command reports."""
        model = self._classifier()
        evaluation = evaluate(self._scorer, dataset, model.spec, model.classes.positive(positive))
        return evaluation.to_report(model, precision)

    def explain(self, dataset: DataFrame, count: int = 5) -> DataFrame:
        """As `transform`, and adds `explanation`: the `count` weightiest features, the prior and the rest."""
        if count < 1:
            raise InputError(f"explain needs a count of 1 or more, not {count}")
        names = self._output_names() | {"explanation": "explanation"}
        spec = self._classifier().spec
        return with_outputs(dataset, self._scorer, spec, names, self._slots, count)

    def tellingFeatures(self, count: int = 10) -> dict[Any, list[dict[str, Any]]]:
        """The terms and categories that tell most for each class."""
        return dict(zip(self._classifier().classes.values, top_features(self._current_state(), count), strict=True))

    def sample(self, rows: int, label: Any = None, seed: int = 0) -> DataFrame:
        """Rows drawn from the model, or from one of its classes."""
        only = None if label is None else self._classifier().classes.index_of(label, "sample")
        return generate_rows(SparkSession.active(), RowGenerator(self._current_state(), only), rows, seed)

    def update(
        self, dataset: DataFrame, batchId: str | Sequence[str] | None = None, decay: float = 1.0
    ) -> "NaiveBayesModel":
        """A new model that has also learned these rows. If this one holds the batch already, it is returned."""
        known, batches = self._current_state(), batch_ids(batchId)
        check_decay(decay)
        check_addable(known.spec, "updated", known.has_unpruned)
        if known.metadata.holds(batches):
            return self
        frame = with_label_type(dataset, known.spec, known.stats.label_type)
        with input_errors(), aggregate(frame, known.spec) as blocks:
            pending = blocks.state(TrainingMetadata(batches))
        if not pending.has_unpruned:
            raise lacks_statistics("updated")
        return NaiveBayesModel(update_state(known, pending.stats, batches, decay))._like(self)

    def merge(self, *others: "NaiveBayesModel") -> "NaiveBayesModel":
        """A new model that has learned all that these have, under this one's parameters."""
        models = {f"model {number}": model._current_state() for number, model in enumerate((self, *others), 1)}
        return NaiveBayesModel(merge_states(models))._like(self)

    def write(self) -> ModelWriter:
        return ModelWriter(self)

    @classmethod
    def read(cls) -> ModelReader:
        return ModelReader(cls)

    @classmethod
    def load(cls, path: str | os.PathLike[str], version: str | None = None) -> "NaiveBayesModel":
        """The current version of a model folder, or the version with this id."""
        return ModelReader(cls, version).load(path)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        spec = self._classifier().spec
        return with_outputs(dataset, self._scorer, spec, self._output_names(), self._slots)

    def _like(self, source: NaiveBayesParams) -> "NaiveBayesModel":
        """Take over the uid and the output columns, so that parameter maps made for the source apply here."""
        self._resetUid(source.uid)
        source._copyValues(self)
        self._adopt(self._state.spec)
        return self

    def _current_state(self) -> ModelState:
        """What was learned, under the parameters as they are now."""
        if (spec := self._classifier().spec) != self._state.spec:
            self._state = revise_state(self._state, spec)
        return self._state

    def _classifier(self) -> Classifier:
        """The table under the parameters as they are now, which `_scorer` then serves."""
        spec: Spec = self._spec()
        if not self._scorer.classifier.same_table_as(spec):
            self._state = revise_state(self._state, spec)
            self._scorer = Scorer(self._state.classifier)
        return self._scorer.classifier.with_decision_rule(spec)


def learn_into(
    path: str | os.PathLike[str],
    estimator: NaiveBayes | None = None,
    *,
    decay: float = 1.0,
    keep_versions: int | None = None,
    new_rows_only: bool = False,
) -> Callable[[DataFrame, int], None]:
    """A function for `foreachBatch` that adds each micro-batch to the model at `path`, exactly once.

    `estimator` makes the first version if there is none. `keep_versions` deletes the stream's older versions.
    `new_rows_only` vouches that a new checkpoint on a source other than files repeats no row.
    """
    return StreamLearner(path, estimator._spec() if estimator else None, decay, keep_versions, new_rows_only)
