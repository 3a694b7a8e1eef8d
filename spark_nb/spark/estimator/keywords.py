"""The estimator's constructor, spelled out so that editors complete and check its keywords."""

from collections.abc import Mapping, Sequence
from textwrap import TextWrapper
from typing import Any, Literal

from pyspark import keyword_only

from spark_nb.core.settings import SETTINGS
from spark_nb.spark.estimator.params import OUTPUT_COLUMNS, NaiveBayesParams


class NaiveBayesKeywords(NaiveBayesParams):
    _input_kwargs: dict[str, Any]

    @keyword_only
    def __init__(
        self,
        *,
        labelCol: str = "label",
        textCols: Sequence[str] = (),
        categoricalCols: Sequence[str] = (),
        gaussianCols: Sequence[str] = (),
        poissonCols: Sequence[str] = (),
        histogramCols: Sequence[str] = (),
        crossedCols: Sequence[str | tuple[str, str]] = (),
        interactionCols: Sequence[str | tuple[str, str]] = (),
        featuresCol: str | None = None,
        derivedCols: Sequence[str] | Mapping[str, str] = (),
        weightCol: str | None = None,
        tune: bool = False,
        tuneMetric: Literal["accuracy", "macro_f1", "log_loss", "roc_auc", "average_precision"] = "accuracy",
        calibrate: bool = False,
        foldCol: str | None = None,
        modelType: Literal["multinomial", "bernoulli", "complement", "gaussian"] = "multinomial",
        smoothing: float = 1.0,
        ngrams: int = 1,
        subwords: bool = False,
        termWeight: Literal["count", "binary", "lognorm", "tfidf"] = "count",
        minDF: float | None = None,
        vocabSize: int | None = None,
        stopWords: Sequence[str] = (),
        tokenPattern: str | None = None,
        tokenRule: int = 2,
        variance: Literal["mle", "sample"] = "mle",
        varSmoothing: float = 1e-9,
        varianceFloor: Literal["column", "widest"] = "column",
        priors: Literal["uniform"] | Mapping[Any, float] | None = None,
        priorSmoothing: float = 0.0,
        thresholds: Sequence[float] | Mapping[Any, float] | None = None,
        minConfidence: float | None = None,
        targetPrecision: Mapping[Any, float] | None = None,
        maxClasses: int = 10_000,
        maxTableMB: int = 1024,
        maxDocumentMB: int = 100,
        predictedLabelCol: str = "predictedLabel",
        predictionCol: str = "prediction",
        probabilityCol: str = "probability",
        rawPredictionCol: str = "rawPrediction",
        **otherKinds: Any,
    ) -> None:
        """Set the parameters that are given, which tuning then leaves alone. The class's docstring explains each.

        `otherKinds` takes the columns of a kind that another package has registered.
        """
        super().__init__()
        self.setParams(**self._input_kwargs)


def document_parameters() -> str:
    """The Parameters section of the estimator's docstring, from the settings' own descriptions."""
    docs = {setting.param: setting.doc for setting in SETTINGS.values()}
    docs |= {param: f"the output column for {doc}; empty for none" for param, (_, doc) in OUTPUT_COLUMNS.items()}
    order = [name for name in NaiveBayesKeywords.__init__.__annotations__ if name in docs]
    wrapper = TextWrapper(100, initial_indent=" " * 8, subsequent_indent=" " * 8)
    entries = (f"    {name}\n" + wrapper.fill(f"{docs[name][0].upper()}{docs[name][1:]}.") for name in order)
    return "\n    Parameters\n    ----------\n" + "\n".join(entries) + "\n"
