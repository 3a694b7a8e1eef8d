"""Tuning and calibration on held-out rows."""
