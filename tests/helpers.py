"""Training with no JVM, random tables, and plain reference implementations."""

import os
import signal
import unicodedata
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import regex
from numpy.testing import assert_allclose

from spark_nb.core import stats
from spark_nb.core.aggregation.partition import aggregate_partition, first_scan
from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.columns.labels import LABEL_TYPES
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.staleness import class_rows
from spark_nb.core.model.state import ModelState
from spark_nb.core.model_selection.sample import DistinctRows, TuningSample
from spark_nb.core.model_selection.search import tune
from spark_nb.core.spec import Spec
from spark_nb.core.stats.histogram import Histogram
from spark_nb.local import LocalModel

ROOT = Path(__file__).parents[1]
TICKETS = ROOT / "data_samples" / "tickets.parquet"
MESSAGES = ROOT / "data_samples" / "messages.parquet"
TICKET_FLAGS = ["--label", "team", "--text", "subject", "--categorical", "channel", "--gaussian", "order_value"]
TICKET_SETTINGS = {"label": "team", "text": ["subject"], "categorical": ["channel"], "gaussian": ["order_value"]}

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_ALONE = rf"[[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{So}}]"
_TOKEN = regex.compile(rf"(?V1){_ALONE}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}_]--{_ALONE}]+")

# For each family, and each kind of column that it takes: settings for the columns of `random_table`.
SETUPS = {
    "multinomial": {"text": ["text"]},
    "multinomial-bigrams": {"text": ["text", "tokens"], "ngrams": 2, "term_weight": "lognorm"},
    "multinomial-subwords": {"text": ["text"], "ngrams": 3, "subwords": True},
    "multinomial-pruned": {"text": ["text"], "min_df": 2, "vocab_size": 6, "term_weight": "binary"},
    "multinomial-tfidf": {"text": ["text"], "term_weight": "tfidf", "min_df": 2},
    "multinomial-vector": {"features": "vector"},
    "bernoulli": {"text": ["text"], "model_type": "bernoulli"},
    "bernoulli-vector": {"features": "vector", "model_type": "bernoulli"},
    "complement": {"text": ["text"], "features": "vector", "model_type": "complement"},
    "categorical": {"categorical": ["colour", "count"]},
    "gaussian": {"gaussian": ["size", "count"], "variance": "sample"},
    "gaussian-vector": {"features": "vector", "model_type": "gaussian"},
    "poisson": {"poisson": ["count"]},
    "histogram": {"histogram": ["size", "count"]},
    "cross": {"cross": ["colour,size", "colour,count"]},
    "cross-beside-its-columns": {"cross": ["colour,size"], "categorical": ["colour"], "histogram": ["size"]},
    "interactions": {"interactions": ["colour,count"], "categorical": ["colour"], "poisson": ["count"]},
    "mixed": {"text": ["text"], "categorical": ["colour"], "gaussian": ["size"], "poisson": ["count"]},
}


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def plain_tokens(text):
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def learn(*partitions, batches=("batch",), **settings):
    """Each partition is counted apart, and its statistics go through the wire format before they merge."""
    tables = [part if isinstance(part, pa.Table) else pa.table(part) for part in partitions]
    spec = Spec(**settings)
    label_type = next(name for name, dtype in LABEL_TYPES.items() if dtype == tables[0][spec.label].type)
    first = learn(*tables, **settings | {"term_weight": "count"}).pruned_stats if first_scan(spec) else None
    parts = [
        (key, stats.unpack(stats.pack(part)))
        for table in tables
        for key, part in aggregate_partition([table], spec, first)
    ]
    return ModelState(spec, SufficientStats.of_parts(label_type, parts), TrainingMetadata(tuple(batches)))


def fit(*partitions, **settings):
    return LocalModel(learn(*partitions, **settings))


def sample_of(table, spec, weights=None, classes="string"):
    """Labelled rows dealt over folds, each as a row of its own."""
    rows, table = np.arange(len(table)), table.select([*spec.feature_columns, spec.label])
    weights = np.ones(len(rows)) if weights is None else weights
    distinct = DistinctRows(table, weights, np.ones_like(rows), rows, rows, np.zeros(len(rows), bool))
    return TuningSample.dealt(distinct, spec, classes)


def tuned(table, batches=("batch",), **settings):
    """What `tune=True` gives for rows that all have a label, with no JVM."""
    spec = Spec(**{"tune": True} | settings)
    chosen, leaderboard = tune(sample_of(table, spec), spec, settings)
    final = chosen.spec.replace(tune=False, tune_metric="accuracy", calibrate=True)
    state = learn(table, batches=batches, **final.to_dict())
    calibration = replace(chosen.calibration, class_rows=class_rows(state.stats))
    return replace(state, metadata=replace(state.metadata, calibration=calibration, leaderboard=leaderboard))


def random_table(seed, rows=60):
    """Every kind of column, each with missing cells."""
    random = np.random.default_rng(seed)
    words = ["win", "money", "meeting", "notes", "Internationalisation", "naïve", "我", "爱", "🙂", "x" * 30, "a", "b"]
    classes = random.integers(0, 3, rows)

    def some(values):
        return [None if random.random() < 0.1 else value for value in values]

    tokens = [[words[(k + random.geometric(0.3)) % 12] for _ in range(random.integers(0, 8))] for k in classes]
    return pa.table(
        {
            "label": pa.array(some(["abc"[k] for k in classes]), pa.string()),
            "text": pa.array(some([" ".join(row) for row in tokens]), pa.string()),
            "tokens": pa.array(some(tokens), pa.list_(pa.string())),
            "colour": pa.array(some([["red", "green", "", "blue"][k + random.integers(2)] for k in classes]), "string"),
            "size": pa.array(some(random.normal(classes, 2)), pa.float64()),
            "count": pa.array(some(random.poisson(1 + classes)), pa.int64()),
            "vector": pa.array(
                some([some(random.poisson([k, 1, 2 - k, 0]) * 1.0) for k in classes]), pa.list_(pa.float64())
            ),
            "weight": random.integers(0, 4, rows) * 1.0,
        }
    )


def split_randomly(table, seed, parts):
    owner = np.random.default_rng(seed).integers(0, parts, len(table))
    shuffled = table.take(np.random.default_rng(seed).permutation(len(table)))
    return [shuffled.filter(owner == part) for part in range(parts)]


def cells_of(counts):
    cells, terms = counts.matrix.tocoo(), counts.terms.to_pylist()
    found = {(terms[t], counts.classes[k]): value for t, k, value in zip(cells.row, cells.col, cells.data, strict=True)}
    return found | {
        (None, label): rows for label, rows in zip(counts.classes, counts.class_weights, strict=True) if rows
    }


def assert_same_statistic(one, other, exactly=False):
    if isinstance(one, stats.Counts):
        assert cells_of(one) == (cells_of(other) if exactly else pytest.approx(cells_of(other), rel=1e-9))
        assert one.width == other.width
    elif isinstance(one, stats.Moments):
        assert sorted(one.classes) == sorted(other.classes)
        other = other.aligned(one.classes)
        for name in ("weight", "mean", "squares", "low", "high"):
            assert_allclose(getattr(one, name), getattr(other, name), rtol=1e-9, atol=1e-12)
    elif isinstance(one, Histogram):
        classes = sorted({*one.classes, *other.classes})
        one, other = one.aligned(classes), other.aligned(classes)
        for ours, theirs in zip(one.axes, other.axes, strict=True):
            assert (list(ours.numbers), ours.shift, ours.texts) == (list(theirs.numbers), theirs.shift, theirs.texts)
        assert np.array_equal(one.cells, other.cells)
        assert_allclose(one.weights, other.weights, rtol=0 if exactly else 1e-9)
    else:
        assert sorted(map(str, one.to_arrow().to_pylist())) == sorted(map(str, other.to_arrow().to_pylist()))


def assert_same_stats(one, other, exactly=False):
    assert one.statistics.keys() == other.statistics.keys()
    for key, statistic in one.statistics.items():
        assert_same_statistic(statistic, other.statistics[key], exactly)


def assert_same_scores(one, other, rows):
    assert one.classes == other.classes
    assert_allclose(one.predict_proba(rows), other.predict_proba(rows), rtol=1e-9, atol=1e-12)


def probabilities(frame):
    return np.array([row[0].toArray() for row in frame.select("probability").collect()])


def calibrated(state):
    fitted = Calibration(temperature=1.7, length_power=0.4, offsets={"a": 0.3, "b": -0.2}, held_out_rows=1)
    metadata = replace(state.metadata, calibration=fitted)
    return replace(state, spec=state.spec.replace(calibrate=True), metadata=metadata)


def frame_of(spark, table):
    """Spark 3.5 cannot take an Arrow table itself."""
    from pyspark.sql.pandas.types import from_arrow_schema

    return spark.createDataFrame([tuple(row.values()) for row in table.to_pylist()], from_arrow_schema(table.schema))


def killed_at(step, action, within=""):
    """Run `action` in a child that gets SIGKILL before its nth change to the disk. False if it got through.

    With `within`, only the changes to names in that folder count.
    """
    if not (child := os.fork()):
        steps = count()

        def guarded(real):
            def change(first, *args, **kwargs):
                if str(first).startswith(str(within)) and next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(first, *args, **kwargs)

            return change

        for name in ("rename", "replace", "link", "unlink", "rmdir", "fsync"):
            setattr(os, name, guarded(getattr(os, name)))
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)
