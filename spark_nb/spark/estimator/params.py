"""The settings of `Spec` as pyspark.ml Params, each with its getter and setter."""

from typing import Any, Self

from pyspark.ml.param import Param, Params, TypeConverters

from spark_nb.core.settings import SETTINGS, checked
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError, nearest

OUTPUT_COLUMNS = {
    "predictedLabelCol": ("predictedLabel", "the predicted label, in the label's own type"),
    "predictionCol": ("prediction", "the prediction as a double, for Spark's evaluators"),
    "probabilityCol": ("probability", "a Vector of probabilities, in the order of `classes`"),
    "rawPredictionCol": ("rawPrediction", "a Vector of centred log scores"),
}


class NaiveBayesParams(Params):
    def __init__(self) -> None:
        _declare_settings()  # a kind of column may have been registered since the import
        super().__init__()
        defaults = {setting.param: _plain(setting.default) for setting in SETTINGS.values()}
        self._setDefault(**defaults, **{param: default for param, (default, _) in OUTPUT_COLUMNS.items()})

    def setParams(self, **params: Any) -> Self:
        for name in params:
            if not self.hasParam(name):
                raise InputError(f"unknown parameter {name!r}; {nearest(name, (param.name for param in self.params))}")
        return self._set(**params)

    def _spec(self) -> Spec:
        return Spec(**{name: self.getOrDefault(setting.param) for name, setting in SETTINGS.items()})

    def _output_names(self) -> dict[str, str]:
        return {field: name for param, (field, _) in OUTPUT_COLUMNS.items() if (name := self.getOrDefault(param))}

    def _given(self) -> list[str]:
        return [name for name, setting in SETTINGS.items() if self.isSet(setting.param)]

    def _adopt(self, spec: Spec) -> None:
        self._set(**{SETTINGS[name].param: value for name, value in spec.to_dict().items()})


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


def _declare_settings() -> None:
    for name, setting in SETTINGS.items():
        if not hasattr(NaiveBayesParams, setting.param):
            _declare(setting.param, setting.doc, _Check(name))


_declare_settings()
for _param, (_, _doc) in OUTPUT_COLUMNS.items():
    _declare(_param, f"the output column for {_doc}; empty for none", TypeConverters.toString)
