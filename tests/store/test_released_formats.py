"""A model of each released format, as that release wrote it, with the scores that it gave. Never rewrite one."""

import json
import shutil

import pytest
from numpy.testing import assert_allclose

import spark_nb
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.format import FORMAT
from spark_nb.store.versions import Store
from tests.helpers import ROOT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_it_opens_whole(nb, tmp_path, number):
    folder = ROOT / "tests" / "models" / f"format-{number}"
    expected = json.loads((folder / "expected.json").read_text())
    assert_allclose(spark_nb.load(folder / "model").predict_proba(expected["rows"]), expected["probabilities"], 1e-12)
    known = Store(LocalFiles(), str(folder / "model")).open().state()
    assert list(known.metadata.batches) == expected["batches"]
    assert len(known.metadata.leaderboard) == expected["candidates"]
    assert len(known.stats.statistics["text:subject"].terms) == expected["unpruned_terms"]
    shutil.copytree(folder / "model", tmp_path / "copy")
    revised = nb.ok("revise", "--model", tmp_path / "copy", "--unset", "vocab-size", "calibrate")
    assert revised["terms"]["subject"] == expected["unpruned_terms"]


def test_a_model_of_format_1_keeps_its_token_rule(nb, tmp_path):
    shutil.copytree(ROOT / "tests" / "models" / "format-1" / "model", tmp_path / "m")
    assert nb.ok("revise", "--model", tmp_path / "m", "--priors", "uniform")["settings"]["token_rule"] == 1
    assert Store(LocalFiles(), str(tmp_path / "m")).open().manifest.spec.token_rule == 1
