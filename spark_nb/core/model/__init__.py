"""A trained model: its state, its classifier, and how both change."""
