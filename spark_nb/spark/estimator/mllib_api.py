"""The attributes and methods by which a script for MLlib knows its NaiveBayesModel."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark.ml.linalg import DenseMatrix, DenseVector, Vector

from spark_nb.core.arrays import Floats
from spark_nb.core.inspection.coefficients import feature_count, sigma_matrix, theta_matrix
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError


class MLlibModelMixin:
    if TYPE_CHECKING:

        def _current_state(self) -> ModelState: ...
        def _classifier(self) -> Classifier: ...

    @property
    def numFeatures(self) -> int:
        return feature_count(self._current_state())

    @property
    def pi(self) -> DenseVector:
        """The log prior of each class."""
        return DenseVector(self._classifier().log_prior)

    @property
    def theta(self) -> DenseMatrix:
        """Classes × features: log probabilities, or the means of a Gaussian model."""
        return _matrix(theta_matrix(self._current_state()))

    @property
    def sigma(self) -> DenseMatrix:
        """Classes × features: the variances of a Gaussian model. Empty for any other."""
        return _matrix(sigma_matrix(self._current_state()))

    def predict(self, value: Vector) -> float:
        return float(self._classifier().classes.as_doubles()[self._posterior(value).predicted[0]])

    def predictProbability(self, value: Vector) -> DenseVector:
        return DenseVector(self._posterior(value).probability[0])

    def predictRaw(self, value: Vector) -> DenseVector:
        return DenseVector(self._posterior(value).raw[0])

    def _posterior(self, value: Any) -> Posterior:
        model = self._classifier()
        if model.spec.feature_columns != (model.spec.features,):
            raise InputError("this model takes more than a Vector; score single rows with spark_nb.load")
        values = np.asarray(value.toArray() if isinstance(value, Vector) else value, float)
        return next(model.posteriors(pa.table({model.spec.features: [values]}), Tally()))


def _matrix(values: Floats) -> DenseMatrix:
    return DenseMatrix(values.shape[0], values.shape[1], values.ravel(), isTransposed=True)
