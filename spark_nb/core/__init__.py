"""All the maths, on NumPy, SciPy and Arrow. Nothing here imports pyspark."""

from spark_nb.core import kinds as kinds  # registers the built-in kinds of column
