"""Moved to the lifecycle package."""

from spark_nb.spark.lifecycle.update import update_model as update_model
