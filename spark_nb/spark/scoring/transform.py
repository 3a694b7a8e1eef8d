"""Adds the output columns of pyspark.ml to a DataFrame."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.core.model.classifier import Classifier
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.spark.quoting import quoted
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.scoring import outputs
from spark_nb.spark.scoring.udf import Scorer


def with_outputs(
    frame: DataFrame, scorer: Scorer, spec: Spec, names: dict[str, str], slots: int = 0, explain: int = 0
) -> DataFrame:
    """`names` has the column for each wanted field of `outputs.for_pipelines`, and for "explanation"."""
    taken = {name.casefold() for name in frame.columns}
    for field, name in names.items():
        if name.casefold() in taken:
            other = "" if field == "explanation" else f", or set {field}Col to another name"
            raise InputError(f"there is already a column {name!r}; drop it{other}")
        taken.add(name.casefold())
    if not names:
        return frame
    offered = outputs.for_pipelines(scorer.classifier.with_decision_rule(spec), slots)
    offered["explanation"] = outputs.EXPLANATION
    scored = scorer.with_columns(frame, spec, {name: offered[field] for field, name in names.items()}, explain)
    vectors = [names[field] for field in ("probability", "rawPrediction") if field in names]
    return scored.withColumns({name: compat.as_vector(frame.sparkSession, F.col(quoted(name))) for name in vectors})


def label_slots(frame: DataFrame, model: Classifier, fold: bool) -> int:
    """How long the vectors must be for each label to be its own index, where the rows lack a class. Otherwise 0.

    Spark's evaluators index by label. That classes are lacking is known from a StringIndexer's metadata, or is
    assumed in a `fold` of cross-validation.
    """
    classes = model.classes
    if classes.type_name in ("string", "boolean") or classes.values[0] < 0:
        return 0
    attribute = InputColumns.of(frame, model.spec, "label").fields[0].metadata.get("ml_attr", {})
    count = max(len(attribute.get("vals", ())), attribute.get("num_vals", 0))
    if not (count or fold):
        return 0
    count = max(count, int(classes.values[-1]) + 1)
    return count if len(classes) < count <= model.spec.max_classes else 0
