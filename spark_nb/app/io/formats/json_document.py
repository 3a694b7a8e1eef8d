"""Checks that a file is one JSON value that holds rows. It runs on the executors."""

import io
import json

from spark_nb.app.io.formats import open_bytes
from spark_nb.errors import InputError


def check_document(source: str | bytes, name: str, encoding: str) -> None:
    try:
        text = io.TextIOWrapper(open_bytes(source, name), encoding).read()
        value = json.loads(text, object_pairs_hook=lambda _: Ellipsis) if text.strip() else []
    except (UnicodeError, LookupError):
        raise InputError(f"{name} is not in the encoding {encoding}; pass --read-option encoding=NAME") from None
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(
            f"{name} is not one JSON array or object ({error}); correct it, or if it has one object on "
            "each line, read it apart from indented files and without multiLine"
        ) from None
    if not all(row is Ellipsis for row in (value if isinstance(value, list) else [value])):
        raise InputError(f"{name} has a row that is not a JSON object; write each row as an object with named fields")
