"""Records the files behind a DataFrame, so that neither a stream nor the quality gate takes its rows for new ones."""

import posixpath
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame

from spark_nb.core.model.state import ModelState
from spark_nb.spark.lifecycle.leakage import DIGEST, HeldOutRows, Origin
from spark_nb.store.filesystem import local_path, scheme_of

_MOST_LOCATIONS = 20


def record_frame(state: ModelState, frame: DataFrame) -> ModelState:
    """Which batches the records cover is left open, because a DataFrame's filter cannot be applied again."""
    records = [origin.to_record((), None) for origin in _origins(frame)]
    return state.with_records(sources=state.metadata.noting({}, None, records).sources)


def find_leak_in_frame(state: ModelState, frame: DataFrame) -> str | None:
    """How these rows are known to overlap with those that the model counted, in words."""
    if any(origin.to_record((), None) in state.metadata.sources for origin in _origins(frame)):
        return "the model was trained on this DataFrame"
    return HeldOutRows(frame).find_leak(state.spec, state.metadata)


def _origins(frame: DataFrame) -> list[Origin]:
    """A hash of the query stands for the filter. There is no origin if the rows come from no file."""
    with suppress(Exception):  # some platforms do not tell
        files = [file for file in frame.inputFiles() if not urlsplit(file).password]
        places = {posixpath.dirname(file) if posixpath.basename(file).startswith("part-") else file for file in files}
        if len(places) > _MOST_LOCATIONS:
            places = {posixpath.commonprefix([f"{place}/" for place in places]).rpartition("/")[0]}
        query = f"{DIGEST}{frame.semanticHash()}"
        paths = (local_path(place) if scheme_of(place) == "file" else place for place in map(unquote, sorted(places)))
        return [Origin.of(path, query, files, None) for path in paths if path.strip("/")]
    return []
