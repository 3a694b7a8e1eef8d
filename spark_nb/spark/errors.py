"""Finds the one useful line in what a failed Spark job raises."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import Column
from pyspark.sql import functions as F

from spark_nb.errors import InputError

_MARK = "spark_nb.errors.InputError: "
_OURS = re.compile(rf"{re.escape(_MARK)}(.*?)(?: SQLSTATE: \w+)?$", re.MULTILINE)
_UNREADABLE = re.compile(
    r"\[(?:FAILED_READ_FILE|CANNOT_READ_FILE_FOOTER|PARQUET_TYPE_\w+|CANNOT_MERGE_SCHEMAS)[^\]]*\] (.*)"
)
_BAD_VALUE = re.compile(r"\[(?:CAST_INVALID_INPUT|CAST_OVERFLOW|DIVIDE_BY_ZERO|CANNOT_PARSE_\w+)\] (.*)")
_NOT_INSTALLED = re.compile(
    r"^\s*(?:ModuleNotFound|Import)Error: (.*?\b(numba|llvmlite|numpy|scipy|pyarrow|pandas|spark_nb)\b.*)",
    re.MULTILINE | re.IGNORECASE,
)


class OutOfMemory(InputError):
    def __init__(self, what: str = "Spark's JVM ran out of memory") -> None:
        super().__init__(
            f"{what}; give it more, as with --conf spark.driver.memory=8g (under spark-submit, --driver-memory and "
            "--executor-memory), or split the input's largest files"
        )


def first_line(text: object) -> str:
    """Spark's message without its plan, its stack and its SQL state."""
    return str(text).strip().partition("\n")[0].partition(" SQLSTATE")[0].rstrip(". ;")


def raise_input_error(*message: str | Column) -> Column:
    """An expression that raises, in the JVM, what `input_errors` turns into an InputError."""
    return F.raise_error(F.concat(*(F.lit(part) if isinstance(part, str) else part for part in (_MARK, *message))))


def strict_cast(text: str, dtype: str, *message: str | Column) -> Column:
    """A cast that never gives null in silence, on any Spark. `text` is the column's name, as SQL."""
    cast = F.expr(f"try_cast(trim({text}) AS {dtype})")
    return F.when(cast.isNull() & F.expr(f"trim({text}) != ''"), raise_input_error(*message)).otherwise(cast)


@contextmanager
def input_errors() -> Iterator[None]:
    """Raise a fault in the data as an InputError, even if it was found in a worker or in the JVM."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        text = str(error)
        if found := _OURS.search(text):
            raise InputError(found[1]) from None
        if "java.lang.OutOfMemoryError" in text:
            raise OutOfMemory() from error
        if found := _NOT_INSTALLED.search(text):
            package = found[2].lower().replace("llvmlite", "numba")
            fix = "pass its zip with --py-files" if package == "spark_nb" else f"run there: pip install {package}"
            raise InputError(f"an executor's Python cannot import {package} ({first_line(found[1])}); {fix}") from None
        if found := _UNREADABLE.search(text):
            cause = ": ".join(map(first_line, [found[1], *re.findall(r"^Caused by: (?:\w+\.)*(.*)", text, re.M)[-1:]]))
            fix = "check the files, and --format"
            vectorized = "parquet.Vectorized" in text and "SchemaColumnConvert" not in text  # it lacks rare encodings
            untold = "NO_HINT" in text and ".parquet" in text and "Caused by" not in text  # Connect sends no cause
            if vectorized or untold:
                fix = "if the file is sound, pass --conf spark.sql.parquet.enableVectorizedReader=false"
            raise InputError(f"Spark cannot read the input ({cause}); {fix}") from error
        if found := _BAD_VALUE.search(text):
            raise InputError(f"{first_line(found[1])}; correct the data, or the SQL that reads it") from error
        raise
