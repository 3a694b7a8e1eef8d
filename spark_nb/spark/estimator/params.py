"""The settings of `Spec` as pyspark.ml Params, each with its getter and setter."""

from dataclasses import asdict
from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters

from spark_nb.core.spec import SETTINGS, Spec, checked
from spark_nb.errors import InputError, nearest

OUTPUT_COLUMNS = {
    "predictedLabelCol": ("predictedLabel", "the predicted label, in the label's own type"),
    "predictionCol": ("prediction", "the prediction as a double, for Spark's evaluators"),
    "probabilityCol": ("probability", "a Vector of probabilities, in the order of `classes`"),
    "rawPredictionCol": ("rawPrediction", "a Vector of centred log scores"),
}
_NAMES = {setting.metadata["param"]: name for name, setting in SETTINGS.items()}


class NaiveBayesParams(Params):
    def __init__(self) -> None:
        super().__init__()
        defaults = {param: _plain(SETTINGS[name].default) for param, name in _NAMES.items()}
        self._setDefault(**defaults, **{param: default for param, (default, _) in OUTPUT_COLUMNS.items()})

    def setParams(self, **params: Any) -> Self:
        for name in params:
            if not self.hasParam(name):
                raise InputError(f"unknown parameter {name!r}; {nearest(name, [*_NAMES, *OUTPUT_COLUMNS])}")
        return self._set(**params)

    def _spec(self) -> Spec:
        return Spec(**{name: self.getOrDefault(param) for param, name in _NAMES.items()})

    def _output_names(self) -> dict[str, str]:
        return {field: name for param, (field, _) in OUTPUT_COLUMNS.items() if (name := self.getOrDefault(param))}

    def _given(self) -> list[str]:
        return [name for param, name in _NAMES.items() if self.isSet(param)]

    def _adopt(self, spec: Spec) -> None:
        self._set(**{SETTINGS[name].metadata["param"]: value for name, value in asdict(spec).items()})


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


class _Check:
    """A Param's type converter. A class, because Params get pickled and a closure would not."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, value: Any) -> Any:
        return _plain(checked(self._name, value))


def _declare(param: str, doc: str, converter: Any) -> None:
    def get(self: NaiveBayesParams) -> Any:
        return self.getOrDefault(param)

    def set_(self: NaiveBayesParams, value: Any) -> NaiveBayesParams:
        return self._set(**{param: value})

    title = param[0].upper() + param[1:]
    setattr(NaiveBayesParams, param, Param(Params._dummy(), param, doc, converter))
    setattr(NaiveBayesParams, f"get{title}", get)
    setattr(NaiveBayesParams, f"set{title}", set_)


for _param, _name in _NAMES.items():
    _declare(_param, SETTINGS[_name].metadata["doc"], _Check(_name))
for _param, (_, _doc) in OUTPUT_COLUMNS.items():
    _declare(_param, f"the output column for {_doc}; empty for none", TypeConverters.toString)
