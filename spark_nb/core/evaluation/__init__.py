"""Metrics and drift, from sums that add up across partitions."""
