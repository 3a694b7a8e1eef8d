"""Right answers on the test rows, as an independent plain implementation counts them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_nb import NaiveBayes

TEXT = {"textCols": ["text"]}
TITANIC = {"textCols": ["Name"], "categoricalCols": ["Pclass", "Sex", "Embarked"], "gaussianCols": ["Age", "Fare"]}


@pytest.mark.parametrize(
    ("name", "params", "right", "rows"),
    [
        ("20news", TEXT, 5808, 7532),
        ("20news", TEXT | {"modelType": "bernoulli"}, 4753, 7532),
        ("20news", TEXT | {"modelType": "complement"}, 6189, 7532),
        ("20news", TEXT | {"termWeight": "tfidf", "tokenPattern": r"(?u)\b\w\w+\b"}, 5829, 7532),  # 0.7739
        ("imdb", TEXT, 20253, 25000),
        ("r8", TEXT, 2088, 2189),
        ("banking77", TEXT, 2421, 3080),
        ("waimai_10k", TEXT, 2072, 2398),
        ("sms_spam", TEXT, 1099, 1115),
        ("adult", None, 13512, 16281),
        ("titanic", TITANIC | {"labelCol": "Survived"}, 147, 179),
    ],
)
def test_default_settings(spark, datasets, tmp_path, name, params, right, rows):
    path = datasets / f"{name}.parquet"
    schema = pq.read_schema(path)
    if "split" not in schema.names:
        table, path = pq.read_table(path), tmp_path / "split.parquet"
        pq.write_table(table.append_column("split", [np.where(np.arange(len(table)) % 5, "train", "test")]), path)
    if params is None:
        integers = [field.name for field in schema if pa.types.is_integer(field.type)]
        params = {"gaussianCols": integers, "categoricalCols": sorted({*schema.names} - {*integers, "label", "split"})}
    frame = spark.read.parquet(str(path))
    model = NaiveBayes(**params).fit(frame.where("split = 'train'"))
    scored = model.transform(frame.where("split = 'test'"))
    assert tuple(scored.selectExpr(f"count_if(predictedLabel = {model.getLabelCol()})", "count(*)").first()) == (
        right,
        rows,
    )
    if (name, params) == ("20news", TEXT):
        assert len(model._state.stats.statistics["text:text"].terms) == 130_147
