"""Scoring in this process, with no pyspark and no JVM."""

import os
from collections.abc import Iterator
from typing import Any, NoReturn, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_nb.core.arrays import Floats
from spark_nb.core.columns.frames import input_roles, to_table
from spark_nb.core.inspection.explanation import explain_rows
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.model.single_row import single_row_posterior
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError
from spark_nb.report.notebook import Report, summary_html, summary_text
from spark_nb.store.export import read_export, write_export
from spark_nb.store.filesystem import Files, LocalFiles, local_path, scheme_of
from spark_nb.store.remote import RemoteFiles
from spark_nb.store.versions import Store

TOP_K = 10


def load(path: str | os.PathLike[str], version: str | None = None, *, filesystem: Any = None) -> "LocalModel":
    """Open a model folder, or a file that `export` wrote, on a local disk or at an s3, s3a, gs or abfs URI.

    `version` is the id of a version, and the default is the current one. `filesystem` is a pyarrow file system
    that holds `path`, for storage that needs more settings than its environment variables give.
    """
    path = os.fspath(path)
    if filesystem is not None:
        opened: tuple[Any, str] = RemoteFiles(filesystem), path
    elif scheme_of(path) in ("", "file"):
        opened = LocalFiles(), local_path(path)
    else:
        opened = RemoteFiles.of_uri(path)
    files, path = cast(tuple[Files, str], opened)
    if files.is_folder(path) or not files.exists(path):
        return LocalModel(Store(files, path).open(version).state(to_score=True))
    state = read_export(files.read(path), path)
    if version not in (None, state.model_id):
        raise InputError(f"{path} holds only version {state.model_id}, not {version!r}; export that version")
    return LocalModel(state)


class LocalModel:
    """A trained model that scores in this process. It never changes, and threads may share it.

    `rows` is a list of dicts, a pandas DataFrame, an Arrow table, or anything with the Arrow stream interface, such
    as a Polars frame. `columns` lists what the rows need, and `classes` the labels in sorted order.
    """

    _estimator_type = "classifier"  # for scikit-learn before 1.6

    def __init__(self, state: ModelState) -> None:
        self._state, self._model = state, state.classifier
        self.model_id = state.model_id
        self.columns = list(input_roles(state.spec))
        self.classes = list(self._model.classes.values)
        self.classes_ = self._model.classes.to_arrow().to_numpy(zero_copy_only=False)
        abstains = state.spec.min_confidence is not None
        self._labels = np.array(self.classes, object) if abstains else self.classes_

    def predict(self, rows: Any) -> NDArray[Any]:
        """The predicted label of each row, or None where it is below the minimum confidence."""
        if one := self._of_one_row(rows):
            return self._labels_of(one)
        return np.concatenate([self._labels[:0], *map(self._labels_of, self._posteriors(rows))])

    def predict_proba(self, rows: Any) -> Floats:
        """Rows × classes, in the order of `classes`."""
        if one := self._of_one_row(rows):
            return one.probability
        return np.concatenate([np.empty((0, len(self.classes))), *(p.probability for p in self._posteriors(rows))])

    def predict_table(self, rows: Any, top_k: int = TOP_K, explain: int = 0) -> pa.Table:
        """The columns that the `score` command adds. `top_k` and `explain` are as its flags."""
        if min(top_k, explain) < 0:
            raise InputError("top_k and explain cannot be negative; give 0 or more")
        labels = self._model.classes.to_arrow()

        def score(posterior: Posterior) -> pa.Table:
            return pa.table(
                {
                    "predicted_label": posterior.take_predicted(labels),
                    "confidence": posterior.confidence,
                    "probabilities": posterior.probability_map(labels, top_k),
                    **({"explanation": posterior.explanation} if explain else {}),
                    "model_id": pa.repeat(self.model_id, len(posterior.predicted)),
                }
            )

        if not explain and (one := self._of_one_row(rows)):
            return score(one)
        table = to_table(rows, self._model.spec)
        read = table if len(table) else pa.table({name: pa.nulls(1) for name in self.columns})  # for the schema
        scored = explain_rows(self._model, read, Tally(), explain) if explain else self._model.posteriors(read, Tally())
        return pa.concat_tables(map(score, scored)).slice(0, len(table))

    def explain(self, rows: Any, count: int = 5) -> list[list[dict[str, Any]]]:
        """For each row, the `count` strongest features, the prior and the rest, as `score --explain` gives them."""
        if count < 0:
            raise InputError(f"explain cannot list {count} features; give 0 or more")
        posteriors = explain_rows(self._model, to_table(rows, self._model.spec), Tally(), count)
        return [row for p in posteriors if p.explanation is not None for row in p.explanation.to_pylist()]

    def export(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the model to one local file, as the `export` command does."""
        write_export(self._state, LocalFiles(), local_path(path), overwrite)

    def report(self) -> Report:
        """The report on what the model learned. A notebook shows it inline."""
        return Report.of(self._state)

    def score(self, rows: Any, labels: Any) -> float:
        """The accuracy on these rows, as scikit-learn's classifiers give it."""
        return float(np.mean(self.predict(rows) == np.asarray(labels)))

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        """Refused. It is here because scikit-learn's tools take only objects that have it."""
        raise InputError("a loaded model cannot be fitted again; train with spark_nb.NaiveBayes, and load the result")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def __repr__(self) -> str:
        return f"LocalModel: version={self.model_id}, {summary_text(self._state.spec, self.classes)}"

    def _repr_html_(self) -> str:
        return summary_html(self._state)

    def _labels_of(self, posterior: Posterior) -> NDArray[Any]:
        labels = self._labels.take(posterior.predicted)
        if (abstained := posterior.abstained) is not None:
            labels[abstained] = None
        return labels

    def _of_one_row(self, rows: Any) -> Posterior | None:
        """The short cut for one dict of plain values. None leaves the row to the usual path."""
        is_one_dict = type(rows) is list and len(rows) == 1 and type(rows[0]) is dict
        return single_row_posterior(self._model, rows[0]) if is_one_dict else None

    def _posteriors(self, rows: Any) -> Iterator[Posterior]:
        return self._model.posteriors(to_table(rows, self._model.spec), Tally())
