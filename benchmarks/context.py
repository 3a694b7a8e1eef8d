"""Beside the race with MLlib: scikit-learn, the cost of explaining and of tuning, and the bytes that travel."""

import argparse
import pickle
from functools import partial
from statistics import median

import pyarrow.parquet as pq
from pyspark.ml import Pipeline
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import DataFrame
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks import data
from benchmarks.harness import drain, machine, start_spark, timed
from benchmarks.speed import hashing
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


def explaining(frame: DataFrame) -> None:
    model = NaiveBayes(textCols=["text"]).fit(frame)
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
        estimator=Pipeline(stages=hashing()),
        estimatorParamMaps=[{}],
        evaluator=MulticlassClassificationEvaluator(),
        numFolds=3,
    )
    theirs.fit(few := frame.sample(0.01, seed=0))
    ours.fit(few)
    seconds, model = timed(lambda: ours.fit(frame))
    print(
        f"tune, {len(model.summary['leaderboard'])} candidates: {seconds:.1f} s; best {model.summary['leaderboard'][0]}"
    )
    print(f"MLlib's 3-fold CrossValidator, one candidate: {timed(lambda: theirs.fit(frame))[0]:.1f} s")


def scikit_learn(frame: DataFrame) -> None:
    table = pq.read_table(data.zipf())
    texts, peer = table["text"].to_pylist(), make_pipeline(CountVectorizer(token_pattern=r"\w+"), MultinomialNB())
    training_seconds = timed(lambda: peer.fit(texts, table["label"].to_numpy()))[0]
    scoring_seconds = timed(lambda: peer.predict_proba(texts))[0]
    print(f"scikit-learn, one core: train {training_seconds:.1f} s, score {scoring_seconds:.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (sizes, explaining, tuning, scikit_learn)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    chosen, spark = parser.parse_args().part, start_spark("8g")
    print(machine(spark))
    for name in chosen:
        parts[name](spark.read.parquet(data.zipf()))


if __name__ == "__main__":
    main()
