"""What stands between training and a model folder: batches, validation rows and the quality gate."""
