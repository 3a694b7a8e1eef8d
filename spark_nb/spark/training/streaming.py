"""Moved to the lifecycle package."""

from spark_nb.spark.lifecycle.streaming import StreamLearner as StreamLearner
