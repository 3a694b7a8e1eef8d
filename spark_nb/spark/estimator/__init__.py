"""What pyspark.ml expects of an Estimator and a Model."""
