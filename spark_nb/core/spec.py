"""What to learn and how: every setting, with its Python name, its flag and its checks."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from spark_nb.core import validators
from spark_nb.errors import InputError, nearest

MOST_CLASSES = 1 << 16  # a class number has 16 bits while tokens are counted
MB = 1 << 20


def _setting(default: Any, param: str, check: Callable[[Any], Any], doc: str, needs: str = "") -> Any:
    """`needs` names the kind of column without which the setting would do nothing."""
    return field(default=default, metadata={"param": param, "check": check, "doc": doc, "needs": needs})


class FeatureGroup(NamedTuple):
    """Columns that share one statistic and one table."""

    key: str
    kind: str  # how its cells are read: text, category, vector or number
    family: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Spec:
    label: str = _setting("label", "labelCol", validators.name, "the column to predict")
    weight: str | None = _setting(None, "weightCol", validators.name, "a column of row weights")
    text: tuple[str, ...] = _setting((), "textCols", validators.names, "columns of text, or of token arrays")
    categorical: tuple[str, ...] = _setting((), "categoricalCols", validators.names, "columns of categories")
    gaussian: tuple[str, ...] = _setting((), "gaussianCols", validators.names, "columns of measurements")
    poisson: tuple[str, ...] = _setting((), "poissonCols", validators.names, "columns of counts")
    features: str | None = _setting(None, "featuresCol", validators.name, "a column of Vectors or numeric arrays")
    model_type: str = _setting(
        "multinomial", "modelType", validators.one_of("multinomial", "bernoulli", "complement", "gaussian"),
        "multinomial, bernoulli or complement; for features also gaussian", "text or features",
    )  # fmt: skip
    smoothing: float = _setting(1.0, "smoothing", validators.non_negative_float, "added to every count", "non-Gaussian")
    prior_smoothing: float = _setting(
        0.0, "priorSmoothing", validators.non_negative_float, "added to each class's row count"
    )
    priors: str | dict[str, float] | None = _setting(
        None, "priors", validators.priors, "uniform, or a probability for each label"
    )
    ngrams: int = _setting(1, "ngrams", validators.positive_int(2), "2 adds pairs of adjacent tokens", "text")
    term_weight: str = _setting(
        "count", "termWeight", validators.one_of("count", "binary", "lognorm", "tfidf"),
        "count, binary, lognorm or tfidf", "text",
    )  # fmt: skip
    min_df: float | None = _setting(
        None, "minDF", validators.non_negative_float, "drop terms in fewer documents; below 1, a share of them", "text"
    )
    vocab_size: int | None = _setting(
        None, "vocabSize", validators.positive_int(2**31 - 1), "keep this many of the most frequent terms", "text"
    )
    stop_words: tuple[str, ...] = _setting((), "stopWords", validators.names, "tokens to leave out", "text")
    token_pattern: str | None = _setting(
        None, "tokenPattern", validators.pattern, "a Python regular expression that matches a token", "text"
    )
    variance: str = _setting("mle", "variance", validators.one_of("mle", "sample"), "mle or sample", "Gaussian")
    var_smoothing: float = _setting(
        1e-9,
        "varSmoothing",
        validators.non_negative_float,
        "the share of the overall variance added to each class's",
        "Gaussian",
    )
    variance_floor: str = _setting(
        "column", "varianceFloor", validators.one_of("column", "widest"),
        "whose overall variance that is: column or widest", "Gaussian",
    )  # fmt: skip
    thresholds: tuple[float, ...] | dict[str, float] | None = _setting(
        None, "thresholds", validators.thresholds, "predict the class with the largest probability / threshold"
    )
    tune: bool = _setting(False, "tune", validators.boolean, "choose the settings that were not given, and calibrate")
    tune_metric: str = _setting(
        "accuracy", "tuneMetric", validators.metric, "what tuning goes by: accuracy, macro_f1 or log_loss"
    )
    calibrate: bool = _setting(False, "calibrate", validators.boolean, "fit the probabilities to held-out rows")
    max_classes: int = _setting(
        10_000, "maxClasses", validators.positive_int(MOST_CLASSES), "refuse more classes than this"
    )
    max_table_mb: int = _setting(
        1024, "maxTableMB", validators.positive_int(16_384), "refuse to broadcast a larger table"
    )
    max_document_mb: int = _setting(100, "maxDocumentMB", validators.positive_int(256), "refuse a larger document")

    def __post_init__(self) -> None:
        for name in SETTINGS:
            object.__setattr__(self, name, checked(name, getattr(self, name)))
        if not self.feature_columns:
            object.__setattr__(self, "features", "features")
        self._check_columns()
        self._check_families()
        self._check_all_take_effect()

    @property
    def feature_columns(self) -> tuple[str, ...]:
        return tuple(column for group in self.groups for column in group.columns)

    @property
    def groups(self) -> list[FeatureGroup]:
        groups = [FeatureGroup(f"text:{name}", "text", self.model_type, (name,)) for name in self.text]
        groups += [FeatureGroup(f"category:{name}", "category", "categorical", (name,)) for name in self.categorical]
        if self.features:
            groups.append(FeatureGroup("features", "vector", self.model_type, (self.features,)))
        numbers = {"gaussian": tuple(sorted(self.gaussian)), "poisson": tuple(sorted(self.poisson))}
        return groups + [FeatureGroup(family, "number", family, names) for family, names in numbers.items() if names]

    @property
    def prunes(self) -> bool:
        return bool(self.min_df or self.vocab_size)

    def _check_columns(self) -> None:
        uses = Counter(name.casefold() for name in (self.label, self.weight, *self.feature_columns) if name)
        if repeated := [name for name, count in uses.items() if count > 1]:
            raise InputError(f"column {repeated[0]!r} is named twice; give each column one role")

    def _check_families(self) -> None:
        kind = f"{named('model_type')} {self.model_type}"
        if self.model_type == "gaussian" and (self.text or not self.features):
            raise InputError(
                f"{kind} is only for {named('features')}, with no text; use {named('gaussian')} for numbers"
            )
        if self.model_type == "complement" and (self.categorical or self.gaussian or self.poisson):
            raise InputError(f"{kind} is no likelihood and cannot join other families; use multinomial")
        if self.model_type == "complement" and self.priors and not (self.calibrate or self.tune):
            raise InputError(
                f"{kind} ignores the prior unless it is calibrated; drop {named('priors')}, or train with "
                f"{named('calibrate')}"
            )
        if self.model_type == "bernoulli" and self.term_weight not in ("count", "binary"):
            raise InputError(f"{kind} sees only whether a term is there; drop {named('term_weight')}")

    def _check_all_take_effect(self) -> None:
        if self.tune_metric != "accuracy" and not self.tune:
            raise InputError(f"{named('tune_metric')} has no effect without {named('tune')}; drop it, or add that")
        families = {group.family for group in self.groups}
        has = {
            "": True,
            "text": self.text,
            "text or features": self.text or self.features,
            "Gaussian": "gaussian" in families,
            "non-Gaussian": families != {"gaussian"},
        }
        for name, setting in SETTINGS.items():
            if not has[needs := setting.metadata["needs"]] and getattr(self, name) != setting.default:
                raise InputError(f"{named(name)} has no effect without a {needs} column; drop it, or add one")


SETTINGS = {setting.name: setting for setting in fields(Spec)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def named(name: str) -> str:
    """A setting as messages show it, for readers who came by Python and by command line."""
    return f"{SETTINGS[name].metadata['param']} ({flag(name)})"


def checked(name: str, value: Any) -> Any:
    """A setting's value in its standard form. None stands for the default."""
    if name not in SETTINGS:
        raise InputError(f"unknown setting {name!r}; {nearest(name, SETTINGS)}")
    if value is None or (name == "weight" and value == ""):  # MLlib's way to say "no weights"
        return SETTINGS[name].default
    try:
        return SETTINGS[name].metadata["check"](value)
    except ValueError as expected:
        raise InputError(f"{named(name)} is {value!r}, but must be {expected}") from None
