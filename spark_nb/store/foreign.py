"""Says what a path holds when it is not a model folder of ours, and what to do with it."""

import json
from contextlib import suppress

from spark_nb.store.filesystem import Files

_ADVICE = {
    "PipelineModel": "a saved PipelineModel; open it with PipelineModel.load, or name its NaiveBayesModel's folder",
    "Pipeline": "a saved Pipeline that was never fitted; open it with Pipeline.load, and fit it",
    "CrossValidatorModel": "a saved CrossValidatorModel; open it with its own load, or name its bestModel folder",
    "TrainValidationSplitModel": "a saved TrainValidationSplitModel; open it with its own load, or name its bestModel",
    "NaiveBayes": "a saved NaiveBayes estimator, not a trained model; open it with NaiveBayes.load, and fit it",
}


def saved_class(files: Files, folder: str) -> str:
    """The class that pyspark.ml saved in this folder, or nothing."""
    for name in files.names(f"{folder}/metadata"):
        with suppress(ValueError, LookupError, TypeError, OSError):
            if name.startswith("part-"):
                return str(json.loads(files.read(f"{folder}/metadata/{name}"))["class"])
    return ""


def explain_missing_model(files: Files, root: str) -> str:
    """The error for a path that has no version to open."""
    if files.exists(root) and not files.is_folder(root):
        return f"there is no model folder at {root}, which is a file; open an exported file with spark_nb.load"
    if files.exists(f"{root}/MLmodel"):
        return f"{root} is an MLflow model; open it with mlflow.pyfunc.load_model, or with its own flavour's loader"
    saved = saved_class(files, root)
    name = saved.rpartition(".")[2]
    if saved.startswith("org.apache.spark") and name.startswith("NaiveBayes"):
        return (
            f"{root} holds MLlib's {name}, whose format has no counts to learn from; open it with "
            f"pyspark.ml.classification.{name}.load, or train again with spark_nb.NaiveBayes"
        )
    if name == "PipelineModel":
        stages = [f"{root}/stages/{stage}" for stage in files.names(f"{root}/stages")]
        ours = [stage for stage in stages if saved_class(files, stage).startswith("spark_nb.")]
        if not ours:
            return f"{root} is a saved PipelineModel with no spark_nb stage; open it with PipelineModel.load"
        return f"{root} is {_ADVICE[name]}, {ours[-1]}"
    if name in _ADVICE:
        return f"{root} is {_ADVICE[name]}"
    if saved and not saved.startswith("spark_nb."):
        return f"{root} holds a saved {saved}, not a spark_nb model; open it with that class's load"
    return f"there is no model at {root}; check the path, or run train first"
