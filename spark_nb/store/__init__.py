"""Immutable model versions, and publishing that a crash cannot tear."""
