"""The pyspark.ml Estimator and Model. Saved pipelines hold this module's path, so it never moves."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, MLReadable, MLWritable
from pyspark.sql import DataFrame, SparkSession

from spark_nb.core import derived
from spark_nb.core.columns.frames import input_roles
from spark_nb.core.columns.schema import roles
from spark_nb.core.evaluation.metrics import WANTED_PRECISION
from spark_nb.core.evaluation.thresholds import fit_threshold, warn_if_threshold_is_old
from spark_nb.core.inspection.generate import RowGenerator
from spark_nb.core.inspection.profiling import may_choose_columns
from spark_nb.core.inspection.similar_values import similar_values_of
from spark_nb.core.inspection.top_features import top_features
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.decision import positive_class
from spark_nb.core.model.merge import merge_states
from spark_nb.core.model.revise import counts_alike, revise_state
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS, named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.local import TOP_K
from spark_nb.report.notebook import Report, check_installed, summary_html, summary_text
from spark_nb.spark.errors import input_errors
from spark_nb.spark.estimator.keywords import NaiveBayesKeywords, document_parameters
from spark_nb.spark.estimator.mllib_api import MLlibModelMixin
from spark_nb.spark.estimator.persistence import EstimatorReader, ModelReader, ModelWriter
from spark_nb.spark.hadoop_fs import resolve
from spark_nb.spark.lifecycle.frame_sources import record_frame
from spark_nb.spark.lifecycle.new_rows import with_label_type
from spark_nb.spark.lifecycle.streaming import StreamLearner
from spark_nb.spark.lifecycle.update import update_model
from spark_nb.spark.scoring.evaluate import evaluate, evaluate_for_report, evaluate_models
from spark_nb.spark.scoring.generate import generate_rows
from spark_nb.spark.scoring.sql import register_model
from spark_nb.spark.scoring.transform import label_slots, with_outputs
from spark_nb.spark.scoring.udf import Scorer
from spark_nb.spark.training.aggregate import aggregate_for_requests
from spark_nb.spark.training.columns import choose_columns
from spark_nb.spark.training.fit import fit_state
from spark_nb.spark.training.refit import recalibrate
from spark_nb.store.export import write_export


class NaiveBayes(Estimator["NaiveBayesModel"], NaiveBayesKeywords, DefaultParamsReadable, DefaultParamsWritable):
    """Naive Bayes over any mix of text, categorical, numeric and Vector columns.

    Name the feature columns by their kind. If none is named, it uses the Vector column `features` as MLlib does, or,
    with `tune=True` and no such column, chooses the columns itself.

        model = NaiveBayes(labelCol="team", textCols=["subject"], gaussianCols=["amount"], tune=True).fit(rows)
        scored = model.transform(new_rows)
    """

    @classmethod
    def read(cls) -> EstimatorReader:
        return EstimatorReader(cls)

    def fitBatch(self, dataset: DataFrame, batchId: str | Sequence[str]) -> "NaiveBayesModel":
        """As `fit`, and names the batches that the rows cover, so that no update or merge counts them again."""
        return self._model_of(self._fit_state(dataset, batchId), dataset)

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, "NaiveBayesModel"]]:
        """Settings that count the same things share one scan. Threads may share the iterator."""
        estimator, lock = self.copy(), threading.Lock()
        counted: list[ModelState] = []

        def fit(index: int) -> tuple[int, NaiveBayesModel]:
            one = estimator.copy(paramMaps[index])
            spec = None if one.getOrDefault("tune") or one.getOrDefault("targetPrecision") else one._spec()
            with lock:
                if spec and (alike := [old for old in counted if old.has_unpruned and counts_alike(old.spec, spec)]):
                    state = revise_state(alike[0], spec)
                else:
                    counted.append(state := one._fit_state(dataset))
            return index, one._model_of(state, dataset, fold=True)

        return map(fit, range(len(paramMaps)))  # unlike a generator, it can be advanced by several threads at once

    def classify(self, examples: DataFrame, requests: DataFrame) -> DataFrame:
        """The same as `fit(examples).transform(requests)`, but only what the requests need reaches the driver."""
        spec = self._spec()
        for name in (spec.reason_to_hold_out, "fold_col", "interactions"):
            if name and getattr(spec, name):
                raise InputError(f"classify cannot use {named(name)}, which needs held-out rows; use fit")
        with input_errors():
            scorer = Scorer(Classifier(spec, aggregate_for_requests(examples, requests, spec)))
        return with_outputs(requests, scorer, spec, self._output_names())

    def _fit(self, dataset: DataFrame) -> "NaiveBayesModel":
        return self._model_of(self._fit_state(dataset), dataset)

    def _fit_state(self, dataset: DataFrame, batches: str | Sequence[str] | None = None) -> ModelState:
        given = {name: self.getOrDefault(SETTINGS[name].param) for name in self._given()}
        if given.get("thresholds") is not None and given.get("target_precision"):
            raise InputError("targetPrecision fits the threshold that thresholds sets; give one of them")
        if may_choose_columns(given):
            given, _ = choose_columns(dataset, given)
            spec = Spec(**given)
        else:
            spec = self._spec()
            derived.check_used(spec.derive, roles(spec, "label", "weight", "fold_col"))
        return record_frame(fit_state(dataset, spec, given, batches), dataset)

    def _model_of(self, state: ModelState, dataset: DataFrame, fold: bool = False) -> "NaiveBayesModel":
        model = NaiveBayesModel(state)._like(self)
        model._slots = label_slots(dataset, state.classifier, fold)
        return model


NaiveBayes.__doc__ = f"{NaiveBayes.__doc__}{document_parameters()}"


class NaiveBayesModel(Model, MLlibModelMixin, MLReadable["NaiveBayesModel"], MLWritable):
    """A trained model. A parameter that is changed on it takes effect if that needs no data, or is refused."""

    @property
    def inputCols(self) -> list[str]:
        """The columns that the model reads, in the order in which a function from `register` takes them."""
        return list(input_roles(self._state.spec))

    @property
    def summary(self) -> dict[str, Any]:
        """What training read and skipped, the batches that the model holds, and what tuning found."""
        state = self._state
        more = {"batches": state.metadata.batches, "similar_values": similar_values_of(state)}
        return state.stats.facts | state.metadata.to_report() | more

    def evaluate(
        self,
        dataset: DataFrame,
        positive: Any = None,
        precision: float = WANTED_PRECISION,
        *,
        by: str | None = None,
        weightCol: str | None = None,
    ) -> dict[str, Any]:
        """The figures of the `evaluate` command. `by` adds them for each value of a column, under "segments"."""
        if not 0 <= precision <= 1:
            raise InputError(f"precision is {precision!r}, but must be a number from 0 to 1")
        model = self._classifier()
        index = positive_class(model.spec, model.classes, positive)
        return evaluate(self._scorer, dataset, model.spec, index, weightCol, by).to_report(model, precision)

    def report(self, dataset: DataFrame | None = None, positive: Any = None, showRows: bool = False) -> Report:
        """The page of the `report` command, which a notebook shows inline. Labelled rows add how well it does."""
        state = self._current_state()
        if dataset is None:
            if positive is not None or showRows:
                raise InputError("positive and showRows have no effect without rows to evaluate on; pass a DataFrame")
            return Report.of(state)
        check_installed()
        return Report.of(state, *evaluate_for_report(self._scorer, dataset, state.spec, positive), showRows)

    def register(self, spark: SparkSession, name: str, topK: int = TOP_K) -> list[str]:
        """Make the model a SQL function of this session, and return `inputCols`, which are its arguments.

        It gives a struct of `predicted_label`, `confidence` and `probabilities`, a map of the `topK` likeliest classes.
        """
        spec = self._classifier().spec
        register_model(spark, name, self._scorer, spec, topK)
        return self.inputCols

    def export(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the model as one file for `spark_nb.load`, as the `export` command does."""
        write_export(self._current_state(), *resolve(SparkSession.active(), path), overwrite)

    def explain(self, dataset: DataFrame, count: int = 5) -> DataFrame:
        """As `transform`, and adds `explanation`: the `count` strongest features, the prior and the rest."""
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
        state = update_model(known := self._current_state(), dataset, batchId, decay)
        if state is known:
            return self
        warn_if_threshold_is_old(known.spec, state.spec)
        return self._successor(record_frame(state, dataset), rows=dataset)

    def recalibrate(self, dataset: DataFrame) -> "NaiveBayesModel":
        """A new model with the same counts, whose calibration and weights are fitted to these fresh labelled rows."""
        state = self._current_state()
        state = recalibrate(state, with_label_type(dataset, state.spec, state.stats.label_type))
        if state.spec.target_precision:  # fitted to all these rows, so that `evaluate` on them confirms it
            model = state.classifier
            ranking = evaluate_models([model], dataset)[0].ranking
            state = state.with_decision_rule(fit_threshold(state.spec, model.classes, ranking))
        return self._successor(state.with_records(validation=None).with_new_id())

    def merge(self, *others: "NaiveBayesModel") -> "NaiveBayesModel":
        """A new model that has learned all that these have, under this one's parameters."""
        models = {f"model {number}": model._current_state() for number, model in enumerate((self, *others), 1)}
        state = merge_states(models)
        if others:
            warn_if_threshold_is_old(state.spec, state.spec)
        return self._successor(state, *others)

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

    def __repr__(self) -> str:
        return f"NaiveBayesModel: uid={self.uid}, {summary_text(self._state.spec, self.classes)}"

    def _repr_html_(self) -> str:
        return summary_html(self._current_state())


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
    `new_rows_only` vouches that a new checkpoint repeats no row, where that cannot be told from the files.
    """
    spec, given = (estimator._spec(), estimator._given()) if estimator else (None, ())
    return StreamLearner(path, spec, decay, keep_versions, new_rows_only, given)
