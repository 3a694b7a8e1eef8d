"""The one tokeniser, for training and scoring."""
