"""Moved to the lifecycle package."""

from spark_nb.spark.lifecycle.new_rows import with_label_type as with_label_type
