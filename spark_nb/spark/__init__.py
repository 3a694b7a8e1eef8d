"""Carries rows to the core and its results back. There are no formulas here."""
