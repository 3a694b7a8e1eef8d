"""Naive Bayes on Apache Spark. Names load on first use, so `spark_nb.load` needs no pyspark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_nb.errors import InputError

if TYPE_CHECKING:
    from spark_nb.core.evaluation.gate import VersionRefused
    from spark_nb.core.model.metadata import ModelWarning
    from spark_nb.local import LocalModel, load
    from spark_nb.ml import NaiveBayes, NaiveBayesModel, learn_into
    from spark_nb.spark.lifecycle.model_store import ModelStore

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "LocalModel",
    "ModelStore",
    "ModelWarning",
    "NaiveBayes",
    "NaiveBayesModel",
    "VersionRefused",
    "learn_into",
    "load",
]

_HOMES = {
    "NaiveBayes": "ml",
    "NaiveBayesModel": "ml",
    "learn_into": "ml",
    "LocalModel": "local",
    "load": "local",
    "ModelStore": "spark.lifecycle.model_store",
    "ModelWarning": "core.model.metadata",
    "VersionRefused": "core.evaluation.gate",
}


def __getattr__(name: str) -> Any:
    if name == "mlflow":
        return import_module("spark_nb.mlflow")
    if name not in _HOMES:
        raise AttributeError(f"module 'spark_nb' has no attribute {name!r}")
    return getattr(import_module(f"spark_nb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
