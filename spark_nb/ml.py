"""The pyspark.ml Estimator and Model. Saved pipelines hold this module's path, so it never moves."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.ml.base import _FitMultipleIterator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLReadable, MLWritable
from pyspark.sql import DataFrame, SparkSession

from spark_nb.core import adding, telling
from spark_nb.core import model as core
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.lineage import Lineage, batch_ids
from spark_nb.core.metrics import WANTED_PRECISION
from spark_nb.core.revising import counts_alike, lacks_statistics, revised
from spark_nb.core.sampling import Generator
from spark_nb.core.spec import Spec, named
from spark_nb.errors import InputError
from spark_nb.spark import fitting, sampling, training, transforming, updating
from spark_nb.spark.failures import input_errors
from spark_nb.spark.like_mllib import LikeMLlib
from spark_nb.spark.params import NaiveBayesParams
from spark_nb.spark.persistence import ModelReader, ModelWriter
from spark_nb.spark.scoring import Scorer
from spark_nb.spark.streaming import StreamLearner


class NaiveBayes(Estimator["NaiveBayesModel"], NaiveBayesParams, DefaultParamsReadable, DefaultParamsWritable):
    """Naive Bayes over text, categorical, Gaussian, Poisson and Vector columns. See `explainParams()`."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def fitBatch(self, dataset: DataFrame, batchId: str | Sequence[str]) -> "NaiveBayesModel":
        """As `fit`, and names the batches that the rows cover, so that no update or merge counts them again."""
        return self._model_of(fitting.fit(dataset, self._spec(), self._given(), batchId), dataset)

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, "NaiveBayesModel"]]:
        """Settings that count the same things share one scan. Threads may share the iterator."""
        estimator, lock = self.copy(), threading.Lock()
        counted: list[Knowledge] = []

        def fit(index: int) -> NaiveBayesModel:
            one = estimator.copy(paramMaps[index])
            spec = one._spec()
            with lock:
                if alike := [known for known in counted if known.complete and counts_alike(known.spec, spec)]:
                    knowledge = revised(alike[0], spec)
                else:
                    counted.append(knowledge := fitting.fit(dataset, spec, one._given()))
            return one._model_of(knowledge, dataset, fold=True)

        return _FitMultipleIterator(fit, len(paramMaps))

    def classify(self, examples: DataFrame, requests: DataFrame) -> DataFrame:
        """The same as `fit(examples).transform(requests)`, but only what the requests need reaches the driver."""
        spec = self._spec()
        if spec.tune or spec.calibrate:
            raise InputError(f"classify cannot use {named('tune' if spec.tune else 'calibrate')}; use fit")
        with input_errors():
            scorer = Scorer(core.Model(spec, training.needed_for(examples, requests, spec)))
        return transforming.with_outputs(requests, scorer, spec, self._output_names())

    def _fit(self, dataset: DataFrame) -> "NaiveBayesModel":
        return self._model_of(fitting.fit(dataset, self._spec(), self._given()), dataset)

    def _model_of(self, knowledge: Knowledge, dataset: DataFrame, fold: bool = False) -> "NaiveBayesModel":
        model = NaiveBayesModel(knowledge)._like(self)
        model._slots = transforming.slots(dataset, knowledge.model, fold)
        return model


class NaiveBayesModel(Model, NaiveBayesParams, LikeMLlib, MLReadable["NaiveBayesModel"], MLWritable):
    """A trained model. A parameter that is changed on it takes effect if that needs no data, or is refused."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        self._learned, self._scorer, self._slots = knowledge, Scorer(knowledge.model), 0
        self._adopt(knowledge.spec)

    @property
    def classes(self) -> list[Any]:
        """The labels in sorted order, which is the order of `probability`."""
        values = self._scorer.model.classes.values
        return list(map(type(values[0]), range(self._slots))) if self._slots else list(values)

    @property
    def numClasses(self) -> int:
        return len(self.classes)

    @property
    def summary(self) -> dict[str, Any]:
        """What training read and skipped, the batches that the model holds, and what tuning found."""
        return self._learned.summary.facts | self._learned.lineage.facts | {"batches": self._learned.lineage.batches}

    def evaluate(self, dataset: DataFrame, positive: Any = None, precision: float = WANTED_PRECISION) -> dict[str, Any]:
        """The figures that the `evaluate` command reports."""
        model = self._model()
        evaluation = self._scorer.evaluate(dataset, model.spec, model.classes.positive(positive))
        return evaluation.facts(model, precision)

    def explain(self, dataset: DataFrame, count: int = 5) -> DataFrame:
        """As `transform`, and adds `explanation`: the `count` weightiest features, the prior and the rest."""
        if count < 1:
            raise InputError(f"explain needs a count of 1 or more, not {count}")
        names = self._output_names() | {"explanation": "explanation"}
        spec = self._model().spec
        return transforming.with_outputs(dataset, self._scorer, spec, names, self._slots, count)

    def tellingFeatures(self, count: int = 10) -> dict[Any, list[dict[str, Any]]]:
        """The terms and categories that tell most for each class."""
        return dict(zip(self._model().classes.values, telling.telling_features(self._knowledge(), count), strict=True))

    def sample(self, rows: int, label: Any = None, seed: int = 0) -> DataFrame:
        """Rows drawn from the model, or from one of its classes."""
        only = None if label is None else self._model().classes.place(label, "sample")
        return sampling.sample(SparkSession.active(), Generator(self._knowledge(), only), rows, seed)

    def update(
        self, dataset: DataFrame, batchId: str | Sequence[str] | None = None, decay: float = 1.0
    ) -> "NaiveBayesModel":
        """A new model that has also learned these rows. If this one holds the batch already, it is returned."""
        known, batches = self._knowledge(), batch_ids(batchId)
        adding.check_decay(decay)
        adding.check_addable(known.spec, "updated", known.complete)
        if known.lineage.holds(batches):
            return self
        frame = updating.with_label_type(dataset, known.spec, known.summary.label_type)
        with input_errors(), training.count(frame, known.spec) as blocks:
            news = blocks.knowledge(Lineage(batches))
        if not news.complete:
            raise lacks_statistics("updated")
        return NaiveBayesModel(adding.updated(known, news.summary, batches, decay))._like(self)

    def merge(self, *others: "NaiveBayesModel") -> "NaiveBayesModel":
        """A new model that has learned all that these have, under this one's parameters."""
        models = {f"model {number}": model._knowledge() for number, model in enumerate((self, *others), 1)}
        return NaiveBayesModel(adding.merged(models))._like(self)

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
        spec = self._model().spec
        return transforming.with_outputs(dataset, self._scorer, spec, self._output_names(), self._slots)

    def _like(self, source: NaiveBayesParams) -> "NaiveBayesModel":
        """Take over the uid and the output columns, so that parameter maps made for the source apply here."""
        self._resetUid(source.uid)
        source._copyValues(self)
        self._adopt(self._learned.spec)
        return self

    def _knowledge(self) -> Knowledge:
        """What was learned, under the parameters as they are now."""
        if (spec := self._model().spec) != self._learned.spec:
            self._learned = revised(self._learned, spec)
        return self._learned

    def _model(self) -> core.Model:
        """The table under the parameters as they are now, which `_scorer` then serves."""
        spec: Spec = self._spec()
        if not self._scorer.model.serves(spec):
            self._learned = revised(self._learned, spec)
            self._scorer = Scorer(self._learned.model)
        return self._scorer.model.deciding(spec)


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
