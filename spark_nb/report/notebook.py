"""What a notebook or a prompt shows of a model. It imports little, because every loaded model needs it."""

import os
import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib.util import find_spec
from typing import Any

from spark_nb.core.inspection.description import describe_state
from spark_nb.core.inspection.wording import printable
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import KINDS, Spec
from spark_nb.errors import InputError
from spark_nb.store.file_outputs import FileKind, check_file_output
from spark_nb.store.filesystem import LocalFiles, local_path

TOP_FEATURES = 10
_PAGE_START = re.compile(rb"<!doctype html>.*<title>Naive Bayes: predicting ", re.DOTALL)
PAGE = FileKind("an HTML report", lambda file: bool(_PAGE_START.match(file.read(1000))))
_MOST_ROWS, _MOST_NAMES, _SUMMARY_FEATURES = 20, 5, 6


class Report:
    """The full report. A notebook shows it inline, `html` is the page, and `save` writes it to a file."""

    def __init__(self, html: str) -> None:
        self.html = html

    @classmethod
    def of(
        cls,
        state: ModelState,
        figures: dict[str, Any] | None = None,
        mistakes: Sequence[dict[str, Any]] = (),
        show_rows: bool = False,
    ) -> "Report":
        check_installed()
        from spark_nb.report.page import render

        return cls(render(describe_state(state, TOP_FEATURES), figures or {}, mistakes, show_rows))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the page to a local file. With `overwrite` it replaces an earlier report, and nothing else."""
        files, path = LocalFiles(), local_path(path)
        check_file_output("the path", (files, path), PAGE, overwrite)
        files.write(path, self.html.encode(errors="replace"))

    def __repr__(self) -> str:
        return "<Report: show it in a notebook, or write it with save(path)>"

    def _repr_html_(self) -> str:
        """In a sandboxed frame, so that the page and the notebook cannot reach each other's styles or scripts."""
        style = "width: 100%; height: 800px; border: 0"
        return f'<iframe title="Report" sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def check_installed() -> None:
    for package in ("jinja2", "plotly"):
        if not find_spec(package):
            raise InputError(f"the report needs {package} on the driver; install it")


def summary_text(spec: Spec, classes: Sequence[Any]) -> str:
    """The label, the classes and the columns, on one line."""
    columns = [(SETTINGS[name].param, value) for name in KINDS if (value := getattr(spec, name))]
    pairs = [("labelCol", spec.label), ("classes", classes), *columns]
    return ", ".join(f"{name}={repr(value) if isinstance(value, str) else _abridged(value)}" for name, value in pairs)


def summary_html(state: ModelState) -> str:
    model = describe_state(state, _SUMMARY_FEATURES)
    shown = "{feature}" if len(model["columns"]) == 1 else "{column}: {feature}"
    classes = [
        (one["label"], f"{one['rows']:,.0f}", f"{one['prior']:.1%}", ", ".join(map(shown.format_map, one["features"])))
        for one in sorted(model["classes"], key=lambda one: -one["rows"])
    ]
    columns = [(one["column"], one["family"], f"{one['terms']:,}" if one["terms"] else "") for one in model["columns"]]
    calibrated = model["calibration"] and model["calibration"]["applied"]
    return (
        f"<div><p><b>Naive Bayes: predicting {_escaped(state.spec.label)}</b><br>"
        f"Version {_escaped(state.model_id)}, {model['training']['rows_read']:,} training rows, "
        f"{'calibrated' if calibrated else 'not calibrated'}. Call report() for the full report.</p>"
        + _table(("Class", "Rows", "Prior", "Top features"), classes)
        + _table(("Column", "Family", "Terms or values"), columns)
        + "</div>"
    )


def _abridged(values: Sequence[Any]) -> str:
    more = [f"... {len(values) - _MOST_NAMES:,} more"] * (len(values) > _MOST_NAMES)
    return f"[{', '.join([*map(repr, values[:_MOST_NAMES]), *more])}]"


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def line(tag: str, cells: Iterable[Any]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{_escaped(c)}</{tag}>' for c in cells) + "</tr>"

    more = [[f"… and {len(rows) - _MOST_ROWS:,} more"]] * (len(rows) > _MOST_ROWS)
    body = "".join(line("td", row) for row in [*rows[:_MOST_ROWS], *more])
    return f'<table class="tex2jax_ignore mathjax_ignore">{line("th", header)}{body}</table>'


def _escaped(value: object) -> str:
    return escape(printable(value))
