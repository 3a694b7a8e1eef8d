"""Training and updating on Spark."""
