"""Training and scoring against MLlib, in one warm Spark run on the same files.

Each repeat trains and scores with every contender in turn. A ratio is the median of the repeats' ratios.
Scoring uses the model just trained, so it includes the broadcast, and computes `prediction` and `probability`.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any, NamedTuple

from pyspark.ml import Pipeline
from pyspark.ml import feature as f
from pyspark.ml.classification import NaiveBayes as MLlibNaiveBayes
from pyspark.sql import DataFrame, SparkSession

from benchmarks import data
from benchmarks.harness import drain, hand_to_python, machine, print_header, print_row, start_spark, timed
from spark_nb import NaiveBayes

COLUMNS = [f"x{i}" for i in range(10)]
RESULTS = data.CACHE / "speed.json"
Stages = Callable[[], list[Any]]


class Work(NamedTuple):
    title: str
    path: Callable[[], str]
    ours: dict[str, Any]
    peers: dict[str, Stages]


def hashing(pattern: str = r"\W+", bigrams: bool = False) -> list[Any]:
    stages: list[Any] = [f.RegexTokenizer(inputCol="text", outputCol="words", pattern=pattern)]
    if bigrams:
        stages.append(f.NGram(inputCol="words", outputCol="pairs"))
        stages.append(f.SQLTransformer(statement="SELECT *, concat(words, pairs) AS terms FROM __THIS__"))
    return [*stages, f.HashingTF(inputCol="terms" if bigrams else "words", outputCol="features"), MLlibNaiveBayes()]


def vectorizing() -> list[Any]:
    return [
        hashing()[0],
        f.CountVectorizer(inputCol="words", outputCol="features", vocabSize=1 << 20),
        MLlibNaiveBayes(),
    ]


def one_hot() -> list[Any]:
    numbers, vectors = ([name + suffix for name in COLUMNS] for suffix in "nv")
    return [
        f.StringIndexer(inputCols=COLUMNS, outputCols=numbers),
        f.OneHotEncoder(inputCols=numbers, outputCols=vectors, dropLast=False),
        f.VectorAssembler(inputCols=vectors, outputCol="features"),
        MLlibNaiveBayes(),
    ]


def hashed_categories() -> list[Any]:
    return [f.FeatureHasher(inputCols=COLUMNS, outputCol="features", numFeatures=1 << 14), MLlibNaiveBayes()]


def assembled() -> list[Any]:
    return [f.VectorAssembler(inputCols=COLUMNS, outputCol="features"), MLlibNaiveBayes(modelType="gaussian")]


TEXT: dict[str, Any] = {"textCols": ["text"]}
english = partial(data.repeated, "imdb", "20news")
WORK = {
    "zipf": Work("Zipf text", data.zipf, TEXT, {"HashingTF": hashing, "CountVectorizer": vectorizing}),
    "english": Work("English", english, TEXT, {"HashingTF": hashing}),
    "bigrams": Work("English, bigrams", english, TEXT | {"ngrams": 2}, {"HashingTF": partial(hashing, bigrams=True)}),
    "short": Work("Short texts", partial(data.repeated, "sms_spam", size=10**8), TEXT, {"HashingTF": hashing}),
    "chinese": Work(
        "Chinese", partial(data.repeated, "waimai_10k", size=10**8), TEXT, {"HashingTF": partial(hashing, "")}
    ),
    "categories": Work(
        "10 categories",
        data.categories,
        {"categoricalCols": COLUMNS},
        {"OneHotEncoder": one_hot, "FeatureHasher": hashed_categories},
    ),
    "gaussian": Work("10 Gaussians", data.gaussians, {"gaussianCols": COLUMNS}, {"VectorAssembler": assembled}),
}


def train_and_score(estimator: Any, frame: DataFrame) -> tuple[float, float]:
    training, model = timed(lambda: estimator.fit(frame))
    return training, timed(lambda: drain(model.transform(frame).select("prediction", "probability")))[0]


def measure(spark: SparkSession, work: Work, repeats: int) -> list[dict[str, Any]]:
    frame = spark.read.parquet(work.path())
    contenders: dict[str, Any] = {"ours": NaiveBayes(**work.ours)}
    contenders |= {name: Pipeline(stages=stages()) for name, stages in work.peers.items()}
    sample, few = frame.sample(0.05, seed=0), frame.sample(0.001, seed=0)
    for estimator in contenders.values():  # warms up the JVM's compiler and the Python workers
        train_and_score(estimator, sample)
    limits, times = [], defaultdict(list)
    for _ in range(repeats):
        hand_to_python(few)
        limits.append(timed(lambda: hand_to_python(frame))[0])
        for name, estimator in contenders.items():
            if name == "ours":  # Spark ends Python workers that idle for a minute, as they do during MLlib's turn
                train_and_score(estimator, few)
            times[name].append(train_and_score(estimator, frame))
    rows = []
    for peer in work.peers:
        row: dict[str, Any] = {"work": work.title, "peer": peer, "limit": median(limits)}
        for index, phase in enumerate(("train", "score")):
            ours, theirs = ([pair[index] for pair in times[name]] for name in ("ours", peer))
            ratio = median(slow / fast for slow, fast in zip(theirs, ours, strict=True))
            row[phase] = {"ours": median(ours), "mllib": median(theirs), "ratio": ratio}
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    spark = start_spark("8g")
    print(machine(spark))
    print_header(
        ["Work", "MLlib pipeline", "Train, s", "MLlib, s", "Ratio", "Score, s", "MLlib, s", "Ratio", "Limit, s"]
    )
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else []
    rows = {(row["work"], row["peer"]): row for row in results}  # a run of some work keeps the rest, for the chart
    for name in args.work:
        for row in measure(spark, WORK[name], args.repeats):
            rows[row["work"], row["peer"]] = row
            phases = [(p["ours"], p["mllib"], f"**{p['ratio']:.1f}×**") for p in (row["train"], row["score"])]
            print_row([row["work"], row["peer"], *phases[0], *phases[1], row["limit"]])
    RESULTS.write_text(json.dumps(list(rows.values()), indent=1))


if __name__ == "__main__":
    main()
