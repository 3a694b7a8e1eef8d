"""A model for people to look at: the HTML report, and the summaries that a notebook shows."""
