"""Scoring with no JVM: the rows that it takes, the exported file, and life in a service."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import fs
from sklearn import metrics
from sklearn.inspection import permutation_importance

import spark_nb
from spark_nb import InputError
from tests.helpers import ROOT, SETUPS, TICKETS, calibrated, fit, learn, random_table, tuned

MIXED = {"text": ["text", "tokens"], "categorical": ["colour"], "gaussian": ["size"], "features": "vector"}


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_arrow,
        lambda table: pl.from_arrow(table).with_columns(pl.col("colour").cast(pl.Categorical)),
        lambda table: pl.from_arrow(table).with_columns(pl.col("tokens").cast(pl.List(pl.Categorical))),
        lambda table: pa.table(pl.from_arrow(table)),
        lambda table: table.to_reader(7),
        pa.Table.to_pandas,
        pa.Table.to_pylist,
    ],
)
def test_every_kind_of_frame_scores_alike(convert):
    model = fit(table := random_table(0), **MIXED)
    assert_allclose(model.predict_proba(convert(table)), model.predict_proba(table), rtol=1e-12)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("text", ["win \ud83d money", "win\udc00notes", "naïve", None]),
        ("tokens", [["win", "\ud83d"], ["notes"], None]),
        ("colour", ["\ud83d", "red", 7, None, float("nan")]),
        ("colour", [2**70, 2**63, 2**53 + 1, 7, 7.0, 0.5, True, -(10**400)]),
        ("size", [2**70, 2**53 + 1, 0.5, 10**400, None, Decimal("1.5"), True]),
    ],
)
def test_a_row_scores_in_a_batch_as_it_does_alone(column, cells):
    table = random_table(0)
    colours = ["red", "7", str(2**70), str(2**53 + 1), "true", "0.5"] * 10
    table = table.set_column(table.column_names.index("colour"), "colour", [colours])
    model = fit(table, text=["text", "tokens"], categorical=["colour"], gaussian=["size"], cross=["colour,size"])
    rows = [dict.fromkeys(model.columns) | {"size": 1.0, column: cell} for cell in cells]
    alone = np.concatenate([model.predict_proba([row]) for row in rows])
    assert_allclose(model.predict_proba(rows), alone, rtol=1e-9)
    assert_allclose(model.predict_proba(pd.DataFrame(rows, dtype=object)), alone, rtol=1e-9)
    assert len(model.explain(rows)) == len(rows)


@pytest.mark.parametrize(
    "setup",
    [*SETUPS.values(), {"text": ["text"], "stop_words": ["a b", "win"]}, {"text": ["text"], "token_pattern": ".."}],
)
def test_every_model_scores_one_dict_as_it_does_a_table(setup):
    model, table = spark_nb.LocalModel(calibrated(learn(random_table(0, 15), **setup))), random_table(1, 30)
    rows = [row | {"colour": "mauve"} if at % 7 == 0 else row for at, row in enumerate(table.to_pylist())]
    alone = pa.concat_tables([model.predict_table([row]) for row in rows])
    together = model.predict_table(rows)
    assert alone.schema == together.schema
    assert alone["predicted_label"] == together["predicted_label"]
    assert_allclose(alone["confidence"], together["confidence"], rtol=1e-12)


def test_nested_fields_are_found_in_every_kind_of_frame():
    model = fit({"mail.subject": ["win", "lunch"], "label": ["spam", "ham"]}, text=["mail.subject"])
    rows = [{"mail": {"subject": "lunch"}}, {"mail": {"subject": "win"}}]
    for frame in (rows, pl.DataFrame(rows), pd.DataFrame(rows), pa.Table.from_pylist(rows)):
        assert model.predict(frame).tolist() == ["ham", "spam"]


def test_the_columns_come_by_kind_and_then_as_they_were_given():
    model = fit(random_table(0), gaussian=["size", "count"], categorical=["colour"], text=["tokens", "text"])
    assert model.columns == ["tokens", "text", "colour", "size", "count"]


def test_a_huge_integer_is_the_category_that_it_spells():
    model = fit({"id": [str(2**70), str(2**70 + 1)], "label": ["a", "b"]}, categorical=["id"])
    assert model.predict([{"id": 2**70}, {"id": 2**70 + 1}]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ({"text": "a"}, "wrap one row"),
        (["a"], "must be a dict"),
        (7, "not a int"),
        ([{"text": "a"}, {"text": 1}], "mixes"),
    ],
)
def test_other_rows_are_refused(rows, words):
    with pytest.raises(InputError, match=words):
        fit(random_table(0), text=["text"]).predict(rows)


@pytest.mark.parametrize("setup", SETUPS)
def test_an_exported_file_scores_and_explains_as_its_model(setup, tmp_path):
    model = spark_nb.LocalModel(calibrated(learn(table := random_table(1), **SETUPS[setup])))
    model.export(tmp_path / "model.nb")
    loaded = spark_nb.load(tmp_path / "model.nb")
    assert loaded.model_id == model.model_id
    assert_allclose(loaded.predict_proba(table), model.predict_proba(table), rtol=1e-12)
    assert loaded.explain(table.slice(0, 5))[0][-2] == pytest.approx(model.explain(table.slice(0, 5))[0][-2])


def test_a_tuned_model_of_every_kind_exports_and_reports(tmp_path):
    table = random_table(2, 600)
    table = table.filter(table["label"].is_valid())
    state = tuned(table, text=["text"], subwords=True, histogram=["size"], cross=[("colour", "count")])
    (model := spark_nb.LocalModel(state)).export(tmp_path / "model.nb")
    assert model.columns == ["text", "size", "colour", "count"]
    rows = [row | {"count": 1.0} if at == 0 else row for at, row in enumerate(table.to_pylist()[:40])]
    alone = np.concatenate([model.predict_proba([row]) for row in rows])
    assert_allclose(spark_nb.load(tmp_path / "model.nb").predict_proba(rows), alone, rtol=1e-9)
    assert "colour × count" in model._repr_html_()
    assert "Histograms by class" in model.report().html


def test_an_export_leaves_out_what_scoring_does_not_need(tmp_path):
    table = {"text": [f"word{n} {'ab'[n % 2]}" for n in range(5000)], "label": ["a", "b"] * 2500}
    fit(table, batches=["secret-batch"], text=["text"], min_df=2).export(tmp_path / "small")
    fit(table, text=["text"]).export(tmp_path / "large")
    small = (tmp_path / "small").read_bytes()
    assert b"secret-batch" not in small
    assert len(small) < (tmp_path / "large").stat().st_size / 2


def test_the_export_command_replaces_only_an_export(nb, model, tmp_path):
    command = ["export", "--model", model, "--output"]
    assert nb.ok(*command, tmp_path / "m.nb")["model_id"] == spark_nb.load(tmp_path / "m.nb").model_id
    assert "--overwrite" in nb.refused(*command, tmp_path / "m.nb")
    nb.ok(*command, tmp_path / "m.nb", "--overwrite")
    (tmp_path / "notes").write_text("mine")
    nb.refused(*command, tmp_path / "notes", "--overwrite")
    assert (tmp_path / "notes").read_text() == "mine"
    with pytest.raises(InputError, match="not an exported model"):
        spark_nb.load(tmp_path / "notes")
    with pytest.raises(InputError, match="holds only version"):
        spark_nb.load(tmp_path / "m.nb", "another")


def test_any_damage_to_an_export_is_found(model, tmp_path):
    spark_nb.load(model).export(file := tmp_path / "m.nb")
    data = file.read_bytes()
    flipped = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(20, len(data), len(data) // 30)]
    for damaged in (*flipped, data[:-1], data[:30], data + b"\n"):
        file.write_bytes(damaged)
        with pytest.raises(InputError, match="checksum"):
            spark_nb.load(file)


@pytest.mark.parametrize(
    ("bucket", "for_arrow"),
    [
        ("s3a://lake", "s3://lake/"),
        ("gs://lake", "gs://lake/"),
        ("abfs://lake@account.dfs.core.windows.net", "abfs://lake@account.dfs.core.windows.net/"),
        ("s3://key:hunter2@lake", "s3://key:hunter2@lake/"),
    ],
)
def test_a_uri_is_opened_through_pyarrow(model, monkeypatch, bucket, for_arrow):
    class Storage:  # stands in for the cloud, so that no client is ever made
        @staticmethod
        def from_uri(uri):
            assert uri == for_arrow
            return fs.LocalFileSystem(), str(model.parent)

    monkeypatch.setattr(fs, "FileSystem", Storage)
    (local := spark_nb.load(model)).export(model.parent / "my 100% model.gz")
    assert spark_nb.load(f"{bucket}/model/").model_id == local.model_id
    assert spark_nb.load(f"{bucket}/my 100% model.gz").model_id == local.model_id
    with pytest.raises(InputError, match="there is no model at") as refusal:
        spark_nb.load(f"{bucket}/other")
    assert "hunter2" not in str(refusal.value)


def test_a_file_system_can_be_given(model):
    storage = fs.SubTreeFileSystem(str(model.parent), fs.LocalFileSystem())
    assert spark_nb.load("model", filesystem=storage).model_id == spark_nb.load(model).model_id
    with pytest.raises(InputError, match="cannot be opened without Spark"):
        spark_nb.load("dbfs:/model")


def test_threads_share_a_model(model):
    rows = pq.read_table(TICKETS).to_pylist()[:200]
    requests = [rows[start : start + size] for start in range(100) for size in (1, 50)]
    expected, shared = list(map(spark_nb.load(model).predict_proba, requests)), spark_nb.load(model)
    with ThreadPoolExecutor(8) as pool:
        for found, wanted in zip(pool.map(shared.predict_proba, requests), expected, strict=True):
            assert_array_equal(found, wanted)
    assert_array_equal(pickle.loads(pickle.dumps(shared)).predict_proba(rows[:1]), expected[0])


def test_scikit_learn_accepts_it():
    random = np.random.default_rng(0)
    y = random.choice(["ham", "spam"], 300)
    frame = pd.DataFrame({"x": random.normal((y == "spam") * 2.0), "noise": random.normal(size=300)})
    model = fit({**frame, "label": y}, gaussian=["x", "noise"])
    chance = model.predict_proba(frame)
    assert metrics.get_scorer("accuracy")(model, frame, y) == model.score(frame, y) > 0.8
    assert metrics.get_scorer("roc_auc")(model, frame, y) == metrics.roc_auc_score(y, chance[:, 1])
    assert metrics.get_scorer("neg_log_loss")(model, frame, y) == pytest.approx(-metrics.log_loss(y, chance))
    assert permutation_importance(model, frame, y, scoring="f1_macro", random_state=0).importances_mean.argmax() == 0


def test_a_negative_number_of_features_to_explain_is_refused():
    with pytest.raises(InputError, match="0 or more"):
        fit(table := random_table(0), text=["text"]).explain(table, -1)


def test_a_vector_model_takes_a_matrix():
    model = fit({"features": [[2.0, 0.0], [0.0, 3.0]], "label": [0, 1]})
    assert model.predict(np.array([[0, 1], [1, 0], [0, 5]])).tolist() == [1, 0, 1]
    assert model.predict_table([]).column_names == ["predicted_label", "confidence", "probabilities", "model_id"]


def test_a_notebook_shows_the_model_and_its_text_stays_text(tmp_path):
    model = fit({"<i>": [["<b>"], ["x"]], "label": ["<script>", "ham"]}, text=["<i>"])
    assert "classes=['<script>', 'ham'], textCols=['<i>']" in repr(model)
    html = model._repr_html_()
    assert all(text in html for text in ("&lt;script&gt;", "&lt;i&gt;", '<td style="text-align: left">&lt;b&gt;'))
    assert model.report()._repr_html_().count("<") == 2  # the frame's own tags
    model.report().save(tmp_path / "page.html")
    with pytest.raises(InputError, match="already exists"):
        model.report().save(tmp_path / "page.html")


def test_a_model_of_the_first_format_exports_with_its_scores(tmp_path):
    (old := spark_nb.load(ROOT / "tests/models/format-1/model")).export(tmp_path / "model.nb")
    rows = [dict.fromkeys(old.columns) | {old.columns[0]: text} for text in ("charged twice", "char\u00adged twice")]
    assert_allclose(spark_nb.load(tmp_path / "model.nb").predict_proba(rows), old.predict_proba(rows), rtol=1e-12)
