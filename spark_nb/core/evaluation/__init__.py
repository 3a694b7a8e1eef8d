"""Metrics and drift, from summaries that add up."""
