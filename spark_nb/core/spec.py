"""What to learn and how: the value of every setting. Each kind of column adds the setting that names its columns."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from spark_nb.core import derived
from spark_nb.core import setting_types as types
from spark_nb.core.setting_types import choice, integer
from spark_nb.core.settings import SETTINGS, Role, Setting, checked, named
from spark_nb.errors import InputError

if TYPE_CHECKING:
    from spark_nb.core.kinds.base import ColumnKind

MOST_CLASSES = 1 << 16  # a stored class number has 16 bits
MB = 1 << 20
KINDS: dict[str, "ColumnKind"] = {}  # by the setting that names their columns; see `kinds.base.register`
_setting: Any = Setting  # so that each attribute of `Spec` can be annotated with the type of its value


class FeatureGroup(NamedTuple):
    """Columns that share one statistic and one table."""

    key: str  # the statistic is stored under it
    kind: "ColumnKind"
    family: str
    columns: tuple[str, ...]


class Spec:
    """Immutable. `replace` gives a changed copy."""

    text: tuple[str, ...]
    categorical: tuple[str, ...]
    gaussian: tuple[str, ...]
    histogram: tuple[str, ...]
    cross: tuple[str, ...]
    interactions: tuple[str, ...]
    features: str | None

    label: str = _setting("label", "labelCol", types.COLUMN, Role.TARGET, "the column to predict")
    weight: str | None = _setting(None, "weightCol", types.COLUMN, Role.TARGET, "a column of row weights")
    derive: tuple[str, ...] = _setting(
        (), "derivedCols", types.DEFINITIONS, Role.COUNTS, "columns to compute from each row, such as hour=hour(sent)"
    )
    model_type: str = _setting(
        "multinomial", "modelType", choice("multinomial", "bernoulli", "complement", "gaussian"), Role.TABLE,
        "the family of text and Vector columns; gaussian is for Vectors only", "text or features",
        counted_as="gaussian".__eq__,
    )  # fmt: skip
    smoothing: float = _setting(1.0, "smoothing", types.SMOOTHING, Role.TABLE, "added to every count", "non-Gaussian")
    prior_smoothing: float = _setting(
        0.0, "priorSmoothing", types.SMOOTHING, Role.DECISION, "added to each class's row count"
    )
    priors: str | dict[str, float] | None = _setting(
        None, "priors", types.PRIORS, Role.DECISION, "uniform, or a probability for each label", per_run=True
    )
    ngrams: int = _setting(
        1, "ngrams", integer(3), Role.COUNTS, "2 adds pairs of adjacent tokens, and 3 also triples", "text"
    )
    subwords: bool = _setting(
        False, "subwords", types.BOOLEAN, Role.TABLE, "also score the character 3- to 5-grams within words", "text"
    )
    term_weight: str = _setting(
        "count", "termWeight", choice("count", "binary", "lognorm", "tfidf"), Role.TABLE,
        "what a term's occurrences in one document are worth", "text",
        counted_as=lambda value: "count" if value == "binary" else value,
    )  # fmt: skip
    min_df: float | None = _setting(
        None, "minDF", types.NUMBER, Role.TABLE, "drop terms in fewer documents; below 1, a share of them", "text"
    )
    vocab_size: int | None = _setting(
        None, "vocabSize", integer(2**31 - 1), Role.TABLE, "keep this many of the most frequent terms", "text"
    )
    stop_words: tuple[str, ...] = _setting(
        (), "stopWords", types.WORDS, Role.COUNTS, "words to leave out; english stands for a built-in list", "text"
    )
    token_pattern: str | None = _setting(
        None, "tokenPattern", types.PATTERN, Role.COUNTS, "a Python regular expression that matches a token", "text"
    )
    token_rule: int = _setting(
        2, "tokenRule", integer(2), Role.COUNTS, "the version of the tokeniser's rules; 1 is that of release 0.1"
    )
    variance: str = _setting(
        "mle", "variance", choice("mle", "sample"), Role.TABLE, "divide by n (mle) or by n - 1 (sample)", "Gaussian"
    )
    var_smoothing: float = _setting(
        1e-9, "varSmoothing", types.SMOOTHING, Role.TABLE, "the share of the overall variance added to each class's",
        "Gaussian",
    )  # fmt: skip
    variance_floor: str = _setting(
        "column", "varianceFloor", choice("column", "widest"), Role.TABLE,
        "whose overall variance that is: the column's own, or the widest column's", "Gaussian",
    )  # fmt: skip
    thresholds: tuple[float, ...] | dict[str, float] | None = _setting(
        None, "thresholds", types.THRESHOLDS, Role.DECISION,
        "predict the class with the largest probability / threshold; of two classes, one threshold is the "
        "probability from which that class is predicted", per_run=True,
    )  # fmt: skip
    min_confidence: float | None = _setting(
        None, "minConfidence", types.PROBABILITY, Role.DECISION, "predict no label below this probability",
        per_run=True,
    )  # fmt: skip
    target_precision: dict[str, float] | None = _setting(
        None, "targetPrecision", types.CLASS_PROBABILITY, Role.DECISION,
        "for two classes, fit the threshold at which one of them has this precision",
    )  # fmt: skip
    tune: bool = _setting(
        False, "tune", types.BOOLEAN, Role.TUNING, "choose the settings that were not given, and fit weights"
    )
    tune_metric: str = _setting(
        "accuracy", "tuneMetric", choice("accuracy", "macro_f1", "log_loss", "roc_auc", "average_precision"),
        Role.TUNING, "what tuning optimises",
    )  # fmt: skip
    calibrate: bool = _setting(False, "calibrate", types.BOOLEAN, Role.TUNING, "fit the probabilities to held-out rows")
    fold_col: str | None = _setting(
        None, "foldCol", types.COLUMN, Role.TUNING, "rows with the same value here, such as a customer's, share a fold"
    )
    max_classes: int = _setting(
        10_000, "maxClasses", integer(MOST_CLASSES), Role.LIMIT, "refuse more classes than this"
    )
    max_table_mb: int = _setting(1024, "maxTableMB", integer(16_384), Role.LIMIT, "refuse to broadcast a larger table")
    max_document_mb: int = _setting(
        100, "maxDocumentMB", integer(256), Role.LIMIT, "refuse a larger document", per_run=True
    )

    def __init__(self, **settings: Any) -> None:
        vars(self).update({name: checked(name, value) for name, value in settings.items()})
        if not any(getattr(self, name) for name in KINDS):
            vars(self)["features"] = "features"
        derived.parse_definitions(self.derive)
        self._check_columns()
        self._check_families()
        self._check_all_take_effect()
        for name, kind in KINDS.items():
            if getattr(self, name):
                kind.check(self)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("a Spec is immutable; use replace")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.to_dict().items() if value != SETTINGS[name].default)
        return f"Spec({', '.join(given)})"

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def replace(self, **changes: Any) -> "Spec":
        return Spec(**self.to_dict() | changes)

    @cached_property
    def groups(self) -> list[FeatureGroup]:
        return [group for name, kind in KINDS.items() if getattr(self, name) for group in kind.groups(self)]

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """Each once, although a crossed column can be in several groups."""
        return tuple(dict.fromkeys(column for group in self.groups for column in group.columns))

    @property
    def prunes(self) -> bool:
        return bool(self.min_df or self.vocab_size)

    @property
    def reason_to_hold_out(self) -> str | None:
        """The name of the first setting that is fitted on held-out rows, if there is one."""
        return next((name for name in ("tune", "calibrate", "target_precision") if getattr(self, name)), None)

    def _check_columns(self) -> None:
        alone = [name for group in self.groups if not group.kind.pairs for name in group.columns]
        in_pairs = {name for group in self.groups if group.kind.pairs for name in group.columns}
        uses = Counter(name.casefold() for name in (self.label, self.weight, *alone, *in_pairs - {*alone}) if name)
        if repeated := [name for name, count in uses.items() if count > 1]:
            raise InputError(f"column {repeated[0]!r} is named twice; give each column one role, and one spelling")
        if unfit := sorted(in_pairs & {*self.text, self.features}):
            raise InputError(
                f"{named('cross')} takes categories and numbers, and {unfit[0]!r} is neither; drop its pair"
            )

    def _check_families(self) -> None:
        kind = f"{named('model_type')} {self.model_type}"
        if self.model_type == "gaussian" and (self.text or not self.features):
            raise InputError(
                f"{kind} is only for {named('features')}, with no text; use {named('gaussian')} for numbers"
            )
        if self.model_type == "complement" and any(group.family != "complement" for group in self.groups):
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
            if not has[setting.needs] and getattr(self, name) != setting.default:
                raise InputError(f"{named(name)} has no effect without a {setting.needs} column; drop it, or add one")


def declare(name: str, setting: Setting) -> None:
    SETTINGS[name] = setting
    setattr(Spec, name, setting.default)


for _name, _value in list(vars(Spec).items()):
    if isinstance(_value, Setting):
        declare(_name, _value)
