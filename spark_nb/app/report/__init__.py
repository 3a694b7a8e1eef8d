"""The HTML report: chart specs for plotly.js, and a template that escapes all that it is given."""
