"""Test accuracy and calibration error on the public sets, with `tune=True`, beside scikit-learn."""

from itertools import pairwise
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks import data
from benchmarks.harness import machine, print_header, print_row, start_spark
from spark_nb import NaiveBayes
from spark_nb.core.text.unicode import spaced

SETS = ("20news", "imdb", "r8", "banking77", "waimai_10k", "sms_spam")


def terms(text: str) -> list[str]:
    tokens = spaced(text).split()
    return [*tokens, *map(" ".join, pairwise(tokens))]


def ours(spark: SparkSession, train: pa.Table, test: pa.Table, **params: Any) -> tuple[dict[str, Any], Any]:
    model = NaiveBayes(**params).fit(spark.createDataFrame(train))
    return model.evaluate(spark.createDataFrame(test)), model


def main() -> None:
    spark = start_spark("4g")
    print(machine(spark))
    print_header(
        [
            "Data",
            "scikit-learn's default NB",
            "Ours, default",
            "Ours, tuned",
            "Linear SVM",
            "ECE, default → tuned",
            "Chosen",
        ]
    )
    for name in SETS:
        train, test = data.public(name)
        plain = ours(spark, train, test, textCols=["text"])[0]
        tuned, model = ours(spark, train, test, textCols=["text"], tune=True)
        peers = [
            make_pipeline(*steps)
            .fit(train["text"].to_pylist(), train["label"].to_pylist())
            .score(test["text"].to_pylist(), test["label"].to_pylist())
            for steps in (
                (CountVectorizer(), MultinomialNB()),
                (TfidfVectorizer(analyzer=terms, sublinear_tf=True), LinearSVC(random_state=0)),
            )
        ]
        accuracies = [f"{value:.3f}" for value in (peers[0], plain["accuracy"], tuned["accuracy"], peers[1])]
        chosen = (
            f"{model.getModelType()}, {model.getTermWeight()}, ngrams {model.getNgrams()}, α {model.getSmoothing():g}"
        )
        print_row([name, *accuracies, f"{plain['ece']:.3f} → {tuned['ece']:.3f}", chosen])

    binary = ours(spark, *data.public("imdb"), textCols=["text"], termWeight="binary", ngrams=2)[0]
    print(f"\nimdb, binary counts with bigrams: {binary['accuracy']:.2%}")
    train, test = data.public("adult")
    numbers = [field.name for field in train.schema if pa.types.is_integer(field.type)]
    columns = {"gaussianCols": numbers, "categoricalCols": sorted({*train.column_names} - {*numbers, "label", "split"})}
    for title, params in (("default", {}), ("calibrated", {"calibrate": True}), ("tuned", {"tune": True})):
        figures = ours(spark, train, test, **columns, **params)[0]
        print(f"adult, {title}:", ", ".join(f"{key} {figures[key]:.4f}" for key in ("accuracy", "log_loss", "ece")))


if __name__ == "__main__":
    main()
