"""Chooses the feature columns for a model that is tuned and names none."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame

from spark_nb.core.inspection.profiling import ColumnSuggestion, as_settings, suggest_columns
from spark_nb.core.settings import Role, checked, settings_with
from spark_nb.core.spec import Spec
from spark_nb.spark.errors import input_errors
from spark_nb.spark.row_sample import collect_sample


def choose_columns(
    frame: DataFrame, given: Mapping[str, Any], untyped: bool = False
) -> tuple[dict[str, Any], list[ColumnSuggestion]]:
    """The `given` settings with the chosen columns, and the reason for each choice. A `features` column needs none.

    `untyped` says that the input is a text file, whose strings can be read again as numbers.
    """
    if "features" in map(str.casefold, frame.columns):
        return dict(given), []
    named = {name: checked(name, given.get(name)) for name in (*settings_with(Role.TARGET), "fold_col", "derive")}
    with input_errors():
        table, label = collect_sample(frame, named["label"], Spec(derive=named["derive"]))
    taken = {name.casefold() for name in (named["weight"], named["fold_col"]) if name}
    table = table.select([name for name in table.column_names if name.casefold() not in taken])
    advice = suggest_columns(table, label, untyped, for_weights=True)
    return {**given, **as_settings(advice)}, advice
