"""The attributes and methods by which a script for MLlib knows its NaiveBayesModel."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml.linalg import DenseMatrix, DenseVector, Vector

from spark_nb.core.arrays import Floats
from spark_nb.core.inspection.coefficients import feature_count, sigma_matrix, theta_matrix
from spark_nb.core.model.posterior import FLOOR, Posterior
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError
from spark_nb.spark.estimator.model_base import ModelBase
from spark_nb.spark.scoring.outputs import prediction


class MLlibModelMixin(ModelBase):
    """Each vector and matrix has an entry for each of `classes`, and so for a label that no training row had."""

    @property
    def numClasses(self) -> int:
        return len(self.classes)

    @property
    def numFeatures(self) -> int:
        return feature_count(self._current_state())

    @property
    def pi(self) -> DenseVector:
        """The log prior of each class."""
        return DenseVector(self._padded(self._classifier().log_prior, FLOOR))

    @property
    def theta(self) -> DenseMatrix:
        """Classes × features: log probabilities, or the means of a Gaussian model."""
        return self._matrix(theta_matrix(self._current_state()))

    @property
    def sigma(self) -> DenseMatrix:
        """Classes × features: the variances of a Gaussian model. Empty for any other."""
        return self._matrix(sigma_matrix(self._current_state()))

    def predict(self, value: Vector) -> float | None:
        """The prediction for one Vector, or None if it is below the minimum confidence."""
        return prediction(self._classifier()).compute(self._posterior(value))[0].as_py()

    def predictProbability(self, value: Vector) -> DenseVector:
        return DenseVector(self._padded(self._posterior(value).probability[0], 0.0))

    def predictRaw(self, value: Vector) -> DenseVector:
        return DenseVector(self._padded(self._posterior(value).raw[0], FLOOR))

    def _posterior(self, value: Any) -> Posterior:
        model = self._classifier()
        if model.spec.feature_columns != (model.spec.features,):
            raise InputError("this model takes more than a Vector; score single rows with spark_nb.load")
        values = np.asarray(value.toArray() if isinstance(value, Vector) else value, float)
        return next(model.posteriors(pa.table({model.spec.features: [values]}), Tally()))

    def _padded(self, by_class: Floats, filling: Any) -> Floats:
        if not self._slots:
            return by_class
        padded = np.full((self._slots, *by_class.shape[1:]), filling, np.float64)
        padded[np.array(self._classifier().classes.values, int)] = by_class
        return padded

    def _matrix(self, values: Floats) -> DenseMatrix:
        """A label with no rows has the prior 0, so its row never counts. It repeats the first class's."""
        values = self._padded(values, values[0]) if len(values) else values
        return DenseMatrix(len(values), values.shape[1], values.ravel(), isTransposed=1)  # type: ignore[arg-type]
