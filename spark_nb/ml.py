"""The pyspark.ml Estimator and Model. Saved pipelines hold this module's path, so it never moves."""

import os
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLReadable, MLWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.core.knowledge import Knowledge, new_id
from spark_nb.core.revising import revised
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark import compat, inlining, scoring, training
from spark_nb.spark.columns import Inputs, quoted
from spark_nb.spark.params import OUTPUT_COLUMNS, NaiveBayesParams
from spark_nb.spark.persistence import ModelReader, ModelWriter
from spark_nb.spark.scoring import Scorer


class NaiveBayes(Estimator["NaiveBayesModel"], NaiveBayesParams, DefaultParamsReadable, DefaultParamsWritable):
    """Naive Bayes over text, categorical, Gaussian, Poisson and Vector columns. See `explainParams()`."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> "NaiveBayesModel":
        model = NaiveBayesModel(training.fit(dataset, self._spec()))
        model._resetUid(self.uid)
        self._copyValues(model)
        model._adopt(self._spec())
        return model


class NaiveBayesModel(Model, NaiveBayesParams, MLReadable["NaiveBayesModel"], MLWritable):
    """A trained model. A parameter that is changed on it takes effect if that needs no data, or is refused."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        self._learned, self._scorer = knowledge, Scorer(knowledge.model)
        self._adopt(knowledge.spec)

    @property
    def classes(self) -> list[Any]:
        """The labels in sorted order, which is the order of `probability`."""
        return list(self._scorer.model.classes.values)

    @property
    def numClasses(self) -> int:
        return len(self._scorer.model.classes)

    @property
    def summary(self) -> dict[str, Any]:
        """How many rows training read, and how many rows and cells it skipped."""
        return self._learned.summary.facts

    def evaluate(self, dataset: DataFrame) -> dict[str, Any]:
        """The figures that the `evaluate` command reports."""
        spec = self._spec()
        scorer = self._scorer_for(spec)
        return scorer.evaluate(dataset, spec).facts(scorer.model)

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
        spec = self._spec()
        scorer = self._scorer_for(spec)
        names = {field: name for param, (field, _) in OUTPUT_COLUMNS.items() if (name := self.getOrDefault(param))}
        taken = {name.casefold() for name in dataset.columns}
        for field, name in names.items():
            if name.casefold() in taken:
                raise InputError(f"there is already a column {name!r}; drop it, or set {field}Col to another name")
            taken.add(name.casefold())
        if not names:
            return dataset
        struct, model, inputs = f"scores_{new_id()}", scorer.model.deciding(spec), Inputs.of(dataset, spec)
        if inlining.suits(dataset, inputs, model):
            scored = inlining.with_scores(dataset, inputs, model, struct)
        else:
            outputs = {field: output for field, output in scoring.for_pipelines(model).items() if field in names}
            scored = dataset.select("*", scorer.column(dataset, spec, outputs).alias(struct))
        added = []
        for field, name in names.items():
            column = F.col(quoted(struct))[field]
            if field in ("probability", "rawPrediction"):
                column = compat.as_vector(dataset.sparkSession, column)
            added.append(column.alias(name))
        return scored.select("*", *added).drop(struct)

    def _knowledge(self) -> Knowledge:
        """What was learned, under the parameters as they are now."""
        spec = self._spec()
        self._scorer_for(spec).model.deciding(spec)
        if spec != self._learned.spec:
            self._learned = revised(self._learned, spec)
        return self._learned

    def _scorer_for(self, spec: Spec) -> Scorer:
        if not self._scorer.model.serves(spec):
            self._learned = revised(self._learned, spec)
            self._scorer = Scorer(self._learned.model)
        return self._scorer
