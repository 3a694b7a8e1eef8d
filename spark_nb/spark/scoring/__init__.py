"""Scoring on Spark, with a broadcast table and a vectorised UDF."""
