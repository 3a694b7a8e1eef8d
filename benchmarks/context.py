"""Beside the race with MLlib: the bytes that travel, awkward inputs, and the cost of explaining and of tuning."""

import argparse
import pickle
import tempfile
from functools import partial
from statistics import median
from typing import Any

from pyspark.ml.classification import NaiveBayes as MLlibNaiveBayes
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import DataFrame

from benchmarks import data
from benchmarks.harness import drain, machine, start_spark, timed
from benchmarks.limits import train_nothing
from benchmarks.workloads import TEXT, hashing, sparse_vectors
from spark_nb import NaiveBayes
from spark_nb.core.spec import MB, Spec
from spark_nb.spark.training.aggregate import partial_blocks
from spark_nb.spark.training.sharding import Sharding


def sizes(frame: DataFrame) -> None:
    spec = Spec(text=("text",))
    blocks = partial_blocks(frame, spec, Sharding.for_rows(frame, spec))[0]
    shuffled = blocks.map(lambda block: len(block.block)).sum()
    model = NaiveBayes(textCols=["text"]).fit(frame)._state
    print(f"shuffled: {shuffled / MB:.0f} MB from {blocks.getNumPartitions()} tasks")
    print(f"broadcast: {len(pickle.dumps(model.classifier)) / MB:.0f} MB")
    print(f"non-zero counts: {model.stats.statistics['text:text'].matrix.nnz:,}")


def explaining(frame: DataFrame, **columns: Any) -> None:
    model = NaiveBayes(**columns or TEXT).fit(frame)
    pairs = [
        [timed(partial(drain, scored))[0] for scored in (model.transform(frame), model.explain(frame, 5))]
        for _ in range(4)
    ][1:]
    plain, explained = map(median, zip(*pairs, strict=True))
    print(
        f"scoring: {plain:.1f} s; with 5 features explained: {explained:.1f} s, {median(b / a for a, b in pairs):.1f}×"
    )


def tuning(frame: DataFrame) -> None:
    ours = NaiveBayes(textCols=["text"], tune=True)
    theirs = CrossValidator(
        estimator=hashing(), estimatorParamMaps=[{}], evaluator=MulticlassClassificationEvaluator(), numFolds=3
    )
    theirs.fit(few := frame.sample(fraction=0.01, seed=0))
    ours.fit(few)
    seconds, model = timed(lambda: ours.fit(frame))
    print(
        f"tune, {len(model.summary['leaderboard'])} candidates: {seconds:.1f} s; best {model.summary['leaderboard'][0]}"
    )
    print(f"MLlib's 3-fold CrossValidator, one candidate: {timed(lambda: theirs.fit(frame))[0]:.1f} s")
    bigrams = hashing(bigrams=True).fit(few)
    scoring = [
        timed(partial(drain, one.transform(frame).select("prediction", "probability")))[0] for one in (model, bigrams)
    ]
    print("scoring with the tuned model: {:.1f} s; with MLlib's bigram pipeline: {:.1f} s".format(*scoring))


def wide_explaining(frame: DataFrame) -> None:
    frame = frame.sparkSession.read.parquet(data.gaussians(200_000, 200))
    explaining(frame, gaussianCols=frame.columns[1:])


def sparse_gaussians(frame: DataFrame) -> None:
    frame = frame.sparkSession.read.parquet(sparse_vectors()).sample(fraction=0.05, seed=0)
    estimators = NaiveBayes(modelType="gaussian"), MLlibNaiveBayes(modelType="gaussian")
    ours, theirs = (median(timed(partial(estimator.fit, frame))[0] for _ in range(3)) for estimator in estimators)
    print(f"Gaussian on 20,000 sparse Vectors of size 2^18: {ours:.1f} s; MLlib: {theirs:.1f} s")


def many_categories(frame: DataFrame) -> None:
    frame = frame.sparkSession.read.parquet(data.many_categories())
    times = [timed(partial(NaiveBayes(categoricalCols=frame.columns[1:]).fit, frame))[0] for _ in range(3)]
    limit = timed(partial(train_nothing, frame, Spec(categorical=frame.columns[1:])))[0]
    print(f"5 categories of 300,000 values: {median(times):.1f} s; limit {limit:.1f} s")


def joined(frame: DataFrame) -> None:
    rows = frame.sparkSession.read.parquet(data.small_zipf("small")).limit(700).selectExpr("*", "hash(text) AS id")
    with tempfile.TemporaryDirectory() as folder:
        rows.write.parquet(folder, "overwrite")
        whole = frame.sparkSession.read.parquet(folder)
        frames = whole, whole.drop("label").join(whole.drop("text"), "id")
        plain, join = (median(timed(partial(NaiveBayes(**TEXT).fit, one))[0] for _ in range(5)) for one in frames)
    print(f"0.5 MB of text, joined to its labels: {join:.2f} s; with no join: {plain:.2f} s")


def main() -> None:
    parts = {
        part.__name__: part
        for part in (sizes, explaining, wide_explaining, sparse_gaussians, many_categories, joined, tuning)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    chosen, spark = parser.parse_args().part, start_spark("8g")
    print(machine(spark))
    for name in chosen:
        parts[name](spark.read.parquet(data.zipf()))


if __name__ == "__main__":
    main()
