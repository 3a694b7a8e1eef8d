"""`save` and `load` for the pyspark.ml model, in the format that the commands use."""

import json
import os
import time
from typing import Any

from pyspark.ml.util import DefaultParamsReader, MLReader, MLWriter

from spark_nb.errors import InputError
from spark_nb.spark.estimator.params import OUTPUT_COLUMNS
from spark_nb.spark.hadoop_fs import resolve
from spark_nb.spark.lifecycle.model_store import warn_of_lost_decisions
from spark_nb.store.foreign import explain_missing_model, saved_class
from spark_nb.store.versions import ML_METADATA, Store

_METADATA = f"{ML_METADATA}/part-00000"


class ModelWriter(MLWriter):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self._model = model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Unlike MLWriter's, this never deletes: with `overwrite` it adds a version."""
        store, model = Store(*resolve(self.sparkSession, path)), self._model
        if store.files.exists(store.root) and not self.shouldOverwrite:
            raise InputError(f"{store.root} already exists; use write().overwrite().save(path) to add a version")
        state = model._current_state()
        if store.names():  # so that ids are unique, and sort by age
            state = state.with_new_id()
        warn_of_lost_decisions(store, state)
        store.add(state, "save")
        metadata = {
            "class": f"{type(model).__module__}.{type(model).__name__}",
            "timestamp": round(time.time() * 1000),
            "sparkVersion": self.sparkSession.version,
            "uid": model.uid,
            "model_id": state.model_id,
            "paramMap": {param: model.getOrDefault(param) for param in OUTPUT_COLUMNS},
            "defaultParamMap": {},
            "slots": model._slots,
        }
        store.files.write(f"{store.root}/{_METADATA}", json.dumps(metadata).encode())


class EstimatorReader(DefaultParamsReader[Any]):
    def load(self, path: str | os.PathLike[str]) -> Any:
        try:
            return super().load(os.fspath(path))
        except Exception as error:  # Spark's reader fails in many ways on another class's folder
            store = Store(*resolve(self.sparkSession, path))
            if saved_class(store.files, store.root) == f"{self.cls.__module__}.{self.cls.__name__}":
                raise
            trained = f"{store.root} holds a trained model; open it with NaiveBayesModel.load"
            raise InputError(trained if store.head() else explain_missing_model(store.files, store.root)) from error


class ModelReader(MLReader[Any]):
    def __init__(self, kind: type, version: str | None = None) -> None:
        super().__init__()
        self._kind, self._version = kind, version

    def load(self, path: str | os.PathLike[str]) -> Any:
        store = Store(*resolve(self.sparkSession, path))
        model = self._kind(store.open(self._version).state())
        if store.files.exists(f"{store.root}/{_METADATA}"):
            metadata = json.loads(store.files.read(f"{store.root}/{_METADATA}"))
            model._resetUid(metadata["uid"]).setParams(**metadata["paramMap"])
            current = metadata["model_id"] == model._state.model_id
            model._slots = metadata["slots"] * current
        return model
