"""Carries rows to the core and its results back. There are no formulas here."""

from spark_nb.spark import worker as worker  # in a task, it tunes the process before the other imports
