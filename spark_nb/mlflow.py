"""Stores a model as an MLflow pyfunc, which loads and serves with no pyspark. It needs the `mlflow` extra."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np

from spark_nb.core.columns.frames import input_roles
from spark_nb.core.inspection.description import describe_state
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS
from spark_nb.core.text.canonical import TOKENS
from spark_nb.errors import InputError
from spark_nb.local import TOP_K, LocalModel, load
from spark_nb.store.export import export_bytes

try:
    import mlflow
    from mlflow.models import ModelSignature
    from mlflow.types import schema as types
except ImportError as error:
    raise ImportError("spark_nb.mlflow needs MLflow; install it with pip install 'spark-nb[mlflow]'") from error

_REQUIREMENTS = ("numpy", "scipy", "pyarrow", "pandas", "numba")
_LONGEST_PARAM = 6000  # MLflow's limit
_LABEL_TYPES: dict[type, Any] = {str: "string", bool: "boolean", int: "long", float: "double"}


def save_model(
    model: Any, path: str | os.PathLike[str], *, figures: Mapping[str, Any] | None = None, **options: Any
) -> None:
    """Write one version as an MLflow model folder, with a signature, its settings and its figures.

    `model` is a NaiveBayesModel, a LocalModel, or a path that `spark_nb.load` opens. `figures` is a result of
    `evaluate`, and the default is the version's validation figures. `options` go to `mlflow.pyfunc.save_model`.
    """
    with _flavour(_state_of(model), figures, options) as arguments:
        mlflow.pyfunc.save_model(os.fspath(path), **arguments)


def log_model(model: Any, name: str = "model", *, figures: Mapping[str, Any] | None = None, **options: Any) -> Any:
    """As `save_model`, into the active run, and return MLflow's ModelInfo.

    The settings also become the run's parameters, unless it has some of those names, and the figures its metrics.
    """
    name = options.pop("artifact_path", name)
    with _flavour(_state_of(model), figures, options) as arguments:
        logged, facts = mlflow.pyfunc.log_model(name=name, **arguments), arguments["metadata"]
    if run_id := logged.run_id:
        taken = mlflow.get_run(run_id).data.params
        settings = {key: str(value)[:_LONGEST_PARAM] for key, value in facts["settings"].items() if key not in taken}
        mlflow.log_params(settings, run_id=run_id)
        mlflow.log_metrics(facts["figures"], run_id=run_id)
    return logged


class PyfuncModel:
    """What `mlflow.pyfunc.load_model` wraps."""

    def __init__(self, model: LocalModel) -> None:
        self._model = model

    def get_raw_model(self) -> LocalModel:
        return self._model

    def predict(self, model_input: Any, params: Mapping[str, Any] | None = None) -> Any:
        """A pandas DataFrame with the columns of the `score` command, and the input's index."""
        try:
            scores = self._model.predict_table(model_input, **{key: int(n) for key, n in (params or {}).items()})
        except InputError as error:  # so that a server answers 400, not 500
            raise mlflow.MlflowException.invalid_parameter_value(str(error)) from error
        frame = scores.to_pandas(maps_as_pydicts="strict", integer_object_nulls=True)
        if "explanation" in frame:
            frame["explanation"] = frame["explanation"].map(list)
        return frame.set_index(model_input.index) if hasattr(model_input, "iloc") else frame


def _load_pyfunc(path: str) -> PyfuncModel:
    """MLflow calls this by name."""
    return PyfuncModel(load(path))


def _state_of(model: Any) -> ModelState:
    if isinstance(model, str | os.PathLike):
        model = load(model)
    if isinstance(model, LocalModel):
        return model._state
    if not hasattr(model, "_current_state"):
        raise InputError(
            f"a {type(model).__name__} is not a trained spark_nb model; pass a NaiveBayesModel, a LocalModel or a "
            "path, or store a whole pipeline with mlflow.spark"
        )
    return model._current_state()


@contextmanager
def _flavour(state: ModelState, figures: Mapping[str, Any] | None, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments for MLflow. The package's source goes with the model, so a server needs only common libraries."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "model.nb")).write_bytes(export_bytes(state))
        _copy(resources.files("spark_nb"), code := Path(folder, "spark_nb"))
        pinned = [*_requirements(), *(options.pop("extra_pip_requirements", None) or [])]
        yield {
            "loader_module": __name__,
            "data_path": str(file),
            "signature": _signature(state),
            "pip_requirements": None if "conda_env" in options else pinned,
            **options,
            "code_paths": [str(code), *(options.get("code_paths") or [])],
            "metadata": _facts(state, figures) | (options.get("metadata") or {}),
        }


def _facts(state: ModelState, figures: Mapping[str, Any] | None) -> dict[str, Any]:
    model = describe_state(state, 0)
    numbers = {"training_rows": model["training"]["rows_read"], **(figures or model.get("validation") or {})}
    return {
        "spark_nb_model_id": state.model_id,
        "classes": [entry["label"] for entry in model["classes"]],
        "settings": {
            SETTINGS[name].param: value for name, value in model["settings"].items() if value not in (None, [])
        },
        "figures": {
            name: float(value)
            for name, value in numbers.items()
            if type(value) in (int, float, np.float64)
            if name not in ("positive", "baseline_label")
        },
    }


def _signature(state: ModelState) -> ModelSignature:
    """Text is typed. Any other column takes any type, as in Spark: MLflow would refuse an integer for a double."""
    inputs: dict[str, Any] = {}
    for name, role in input_roles(state.spec).items():
        plain = role == "text" and getattr(state.pruned_stats.statistics.get(f"text:{name}"), "form", "") != TOKENS
        root, nested, _ = name.partition(".")
        inputs[name] = types.ColSpec("string" if plain else types.AnyType(), name, required=not nested)
        if nested:  # the caller gives either the flat column or the object that holds it
            inputs.setdefault(root, types.ColSpec(types.AnyType(), root, required=False))
    outputs = [
        types.ColSpec(_LABEL_TYPES[type(state.classifier.classes.values[0])], "predicted_label"),
        types.ColSpec("double", "confidence"),
        types.ColSpec(types.Map(types.DataType.double), "probabilities"),
        types.ColSpec("string", "model_id"),
    ]
    params = [types.ParamSpec("top_k", "long", TOP_K), types.ParamSpec("explain", "long", 0)]
    return ModelSignature(types.Schema(list(inputs.values())), types.Schema(outputs), types.ParamSchema(params))


def _requirements() -> Iterator[str]:
    for package in _REQUIREMENTS:
        with suppress(metadata.PackageNotFoundError):
            yield f"{package}=={metadata.version(package)}"


def _copy(source: Traversable, target: Path) -> None:
    """Copy a package's source, also out of a zip."""
    target.mkdir()
    for entry in source.iterdir():
        if entry.is_dir() and entry.name != "__pycache__":
            _copy(entry, target / entry.name)
        elif entry.is_file():
            (target / entry.name).write_bytes(entry.read_bytes())
