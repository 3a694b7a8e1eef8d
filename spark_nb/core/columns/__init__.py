"""Reads each kind of column from Arrow: one file a kind, shared by training and scoring."""
