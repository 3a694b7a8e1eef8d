"""Explanations, telling features, samples and suggestions."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from spark_nb.core.inspection.coefficients import sigma_matrix, theta_matrix
from spark_nb.core.inspection.generate import RowGenerator
from spark_nb.core.inspection.profiling import suggest_columns
from spark_nb.core.inspection.top_features import top_features
from spark_nb.core.stats import Tally
from spark_nb.local import LocalModel
from tests.helpers import SETUPS, TICKETS, calibrated, fit, learn, random_table

every_setup = pytest.mark.parametrize("setup", SETUPS.values(), ids=SETUPS)
REQUESTS = random_table(10**7)


@every_setup
@pytest.mark.parametrize("calibrate", [False, True])
def test_contributions_add_up_to_the_log_odds(setup, calibrate):
    known = learn(random_table(0), **setup)
    if calibrate:
        known = calibrated(known)
        known = replace(known, spec=known.spec.replace(priors="uniform"))
    model = LocalModel(known)
    best = np.sort(next(known.classifier.posteriors(REQUESTS, Tally())).relative)
    everything = model.explain(REQUESTS, 1000)
    for short, full, log_odds in zip(model.explain(REQUESTS, 2), everything, best[:, -1] - best[:, -2], strict=True):
        assert [entry["feature"] for entry in short[-2:]] == ["(prior)", "(rest)"]
        assert sum(entry["contribution"] for entry in short) == pytest.approx(log_odds, rel=1e-12, abs=1e-9)
        sizes = [abs(entry["contribution"]) for entry in full[:-2]]
        assert [abs(entry["contribution"]) for entry in short[:-2]] == pytest.approx(sorted(sizes)[::-1][:2])
        assert len({(entry["column"], entry["feature"]) for entry in full}) == len(full)
    if "vector" not in setup.values():  # there the rest holds the slot that training saw only as 0
        assert_allclose([row[-1]["contribution"] for row in everything], 0, atol=1e-9)


def test_an_explanation_by_hand():
    rows = {"t": ["free free money prize", "prize prize", "meeting meeting report", "report hello"]}
    (found,) = fit(rows | {"label": ["spam", "spam", "ham", "ham"]}, text=["t"]).explain([{"t": "free free hello x"}])
    assert [(entry["column"], entry["feature"]) for entry in found[:2]] == [("t", "free"), ("t", "hello")]
    expected = [2 * np.log((3 / 12) / (1 / 11)), np.log((1 / 12) / (2 / 11)), 0, 0]
    assert_allclose([entry["contribution"] for entry in found], expected, atol=1e-12)


@every_setup
def test_without_smoothing_no_contribution_is_nan(setup):
    none = {"var_smoothing": 0} if "gaussian" in (*setup, setup.get("model_type")) else {"smoothing": 0}
    explanations = fit(random_table(1, 8), **setup, **none).explain(REQUESTS)
    assert not np.isnan([entry["contribution"] for row in explanations for entry in row]).any()


@every_setup
@pytest.mark.parametrize("sparse", [False, True])
def test_one_plain_row_scores_as_it_does_in_a_batch(setup, sparse, monkeypatch):
    known = calibrated(learn(random_table(2), **setup, **({"stop_words": ["WIN"]} if "text" in setup else {})))
    expected = LocalModel(known).predict_proba(REQUESTS), LocalModel(known).explain(REQUESTS)
    if sparse:
        monkeypatch.setattr("spark_nb.core.families.log_table.SMALL_TABLE", 0)
        monkeypatch.setattr("spark_nb.core.families.log_table.DENSE_GAIN", 1)
    model = LocalModel(replace(known))
    assert_allclose([model.predict_proba([row])[0] for row in REQUESTS.to_pylist()], expected[0], rtol=1e-12)
    assert [model.predict([row])[0] for row in REQUESTS.to_pylist()] == model.predict(REQUESTS).tolist()
    priors = ([row[-1]["contribution"] for row in rows] for rows in (model.explain(REQUESTS), expected[1]))
    assert_allclose(*priors, atol=1e-9)


def test_neither_stop_words_nor_typos_tell_most():
    spam = ["the prize"] * 60 + ["the lunch"] * 39 + ["the prizze"]
    ham = ["the lunch"] * 90 + ["lunch"] * 8 + ["the prize"] * 2
    known = learn({"t": spam + ham, "label": ["spam"] * 100 + ["ham"] * 100}, text=["t"])
    assert [features[0]["feature"] for features in top_features(known, 3)] == ["lunch", "prize"]


@pytest.mark.parametrize(
    "setup",
    [
        *(SETUPS[name] for name in ("multinomial", "multinomial-vector", "bernoulli", "gaussian-vector", "poisson")),
        {"text": ["tokens"]},
        {"categorical": ["colour"]},
        {"gaussian": ["size"]},
        {"features": "vector", "model_type": "bernoulli"},
    ],
)
def test_training_on_a_large_sample_recovers_the_parameters(setup):
    known = learn(random_table(3, 200), **setup)
    again = learn(pa.table(RowGenerator(known).draw(60_000, (0,))), **setup)
    gaussian = bool(sigma_matrix(known).size)
    scale = (lambda theta: theta) if gaussian or "poisson" in setup else np.exp
    assert_allclose(scale(theta_matrix(again)), scale(theta_matrix(known)), atol=0.06 if gaussian else 0.012, rtol=0.02)
    assert_allclose(sigma_matrix(again), sigma_matrix(known), rtol=0.05, atol=1e-8)
    assert_allclose(again.classifier.log_prior, known.classifier.log_prior, atol=0.03)


def test_a_complement_model_samples_as_the_multinomial():
    table = random_table(4)
    drawn = [
        RowGenerator(learn(table, text=["text"], model_type=kind), 1).draw(50, (7,))
        for kind in ("multinomial", "complement")
    ]
    assert drawn[0] == drawn[1]
    assert set(drawn[0]["label"].to_pylist()) == {"b"}


def test_the_advice_for_each_kind_of_column():
    table = pq.read_table(TICKETS)
    table = table.append_column("shop", [["one"] * len(table)])
    table = table.append_column(
        "desk", [[len(team) + row % 2 * 100 for row, team in enumerate(table["team"].to_pylist())]]
    )
    advice = {found.column: found for found in suggest_columns(table, "team")}
    assert {name: found.role for name, found in advice.items() if found.role} == {
        "subject": "text", "channel": "categorical", "order_value": "gaussian", "earlier_contacts": "categorical",
    }  # fmt: skip
    assert [name for name, found in advice.items() if found.leaks] == ["desk"]
