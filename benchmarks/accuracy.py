"""Test figures on the public sets with `tune=True` and no other setting, beside the peers."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC

from benchmarks import data
from benchmarks.harness import machine, print_header, print_row, start_spark
from spark_nb import NaiveBayes
from spark_nb.core.text import tokenizer
from spark_nb.core.text.vocabulary import Vocabulary

CORPORA = ("20news", "imdb", "r8", "banking77", "waimai_10k", "sms_spam")
TABLES = ("adult", "churn", "credit", "diamonds", "satellite")
KHIOPS_PYTHON = os.environ.get("KHIOPS_PYTHON", ".venv-khiops/bin/python")

Split = tuple[pa.Table, pa.Table]


def ours(spark: SparkSession, split: Split, **params: Any) -> tuple[dict[str, Any], Any]:
    train, test = map(spark.createDataFrame, split)
    model = NaiveBayes(**params).fit(train)
    return model.evaluate(test), model


def spaced_tokens(table: pa.Table) -> list[str]:
    """Our tokens, so that only the learners differ."""
    tokens, vocabulary = tokenizer.split(table["text"].combine_chunks().cast(pa.large_string()), 2), Vocabulary()
    words = vocabulary.decode(vocabulary.ids(tokens.spans, add=True))
    return [" ".join(row) for row in pa.LargeListArray.from_arrays(tokens.indptr, words).to_pylist()]


def text_peers(split: Split) -> list[float]:
    """The accuracy of the linear SVM with bigrams, of one with trigrams and subwords too, and of fastText."""
    (texts, asked), (labels, truth) = (
        map(spaced_tokens, split),
        (part["label"].cast("string").to_pylist() for part in split),
    )

    def tfidf(**options: Any) -> TfidfVectorizer:
        return TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **options)

    richest = make_union(tfidf(token_pattern=r"\S+", ngram_range=(1, 3)), tfidf(analyzer="char_wb", ngram_range=(3, 5)))
    accuracies = [
        make_pipeline(terms, LinearSVC(random_state=0)).fit(texts, labels).score(asked, truth)
        for terms in (tfidf(token_pattern=r"\S+", ngram_range=(1, 2)), richest)
    ]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        order = np.random.default_rng(0).permutation(len(texts))  # it learns in the order of the file
        file.writelines(f"__label__{labels[row]} {texts[row]}\n" for row in order)
        file.flush()
        model = fasttext.train_supervised(file.name, wordNgrams=2, epoch=25, lr=1.0, dim=50, thread=1, verbose=0)
    guesses = [best[0].removeprefix("__label__") for best in model.predict(asked)[0]]
    return [*accuracies, float(np.mean(np.array(guesses) == truth))]


def table_peers(split: Split) -> list[str]:
    """Khiops, logistic regression and gradient boosting."""
    (x, asked), (y, truth) = (
        [part.drop_columns(["label", "split"]).to_pandas() for part in split],
        [part["label"].to_numpy() for part in split],
    )
    numbers = list(x.select_dtypes("number").columns)
    others = [name for name in x.columns if name not in numbers]
    scaled = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    coded = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    models = [
        make_pipeline(
            make_column_transformer((scaled, numbers), (OneHotEncoder(handle_unknown="ignore"), others)),
            LogisticRegression(max_iter=2000),
        ),
        make_pipeline(
            make_column_transformer((coded, others), ("passthrough", numbers)),
            HistGradientBoostingClassifier(
                categorical_features=list(range(len(others))) or None, early_stopping=True, random_state=0
            ),
        ),
    ]
    classes = np.unique(y)
    return [
        _pair(np.mean(classes[chances.argmax(axis=1)] == truth), log_loss(truth, chances, labels=classes))
        for chances in (khiops(split), *(model.fit(x, y).predict_proba(asked) for model in models))
    ]


def khiops(split: Split) -> np.ndarray:
    """It needs an older scikit-learn than ours, and so runs in an environment of its own."""
    with tempfile.TemporaryDirectory() as folder:
        for name, part in zip(("train", "test"), split, strict=True):
            pq.write_table(part.drop_columns(["split"]), f"{folder}/{name}.parquet")
        path = f"{Path(KHIOPS_PYTHON).absolute().parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "KHIOPS_PROC_NUMBER": "1"}
        subprocess.run([KHIOPS_PYTHON, Path(__file__).with_name("khiops_peer.py"), folder], env=environment, check=True)
        return np.load(f"{folder}/probabilities.npy")


def text_row(spark: SparkSession, split: Split) -> list[str]:
    plain, (tuned, model) = ours(spark, split, textCols=["text"])[0], ours(spark, split, tune=True)
    figures = plain["accuracy"], tuned["accuracy"], model.summary["leaderboard"][0]["score"], tuned["ece"]
    return [f"{figure:.3f}" for figure in figures]


def table_row(spark: SparkSession, split: Split) -> list[str]:
    fields = [field for field in split[0].schema if field.name not in ("label", "split")]
    numbers = [field.name for field in fields if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)]
    columns = {
        "gaussianCols": numbers,
        "categoricalCols": [field.name for field in fields if field.name not in numbers],
    }
    reports = ours(spark, split, **columns)[0], ours(spark, split, tune=True)[0]
    return [_pair(report["accuracy"], report["log_loss"]) for report in reports]


def _pair(accuracy: float, loss: float) -> str:
    return f"{accuracy:.3f} / {loss:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*CORPORA, *TABLES])
    parser.add_argument("--only", choices=("ours", "peers"), help="the peers take most of the time")
    args = parser.parse_args()
    spark = None if args.only == "peers" else start_spark("4g")
    if spark:
        print(machine(spark))

    def compare(
        sets: tuple[str, ...], own: list[str], row: Callable[..., Any], peers: list[str], theirs: Callable[..., Any]
    ) -> None:
        with_peers = args.only != "ours"
        print_header(["Data", *own * bool(spark), *peers * with_peers])
        for name in (name for name in sets if name in args.sets):
            split = data.public(name)
            print_row([name, *(row(spark, split) if spark else ()), *(theirs(split) if with_peers else ())])

    compare(
        CORPORA,
        ["Default", "Tuned", "Its leaderboard's estimate", "Its calibration error"],
        text_row,
        ["Linear SVM", "With trigrams and subwords", "fastText"],
        lambda split: [f"{accuracy:.3f}" for accuracy in text_peers(split)],
    )
    compare(
        TABLES, ["Default", "Tuned"], table_row, ["Khiops", "Logistic regression", "Gradient boosting"], table_peers
    )


if __name__ == "__main__":
    main()
