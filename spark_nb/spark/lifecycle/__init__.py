"""The life of a trained model: updates, streams, batches, validation and the quality gate."""
