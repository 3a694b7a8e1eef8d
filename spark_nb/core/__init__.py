"""All the maths, on NumPy, SciPy and Arrow. Nothing here imports pyspark."""
