"""What the speed benchmark runs: each input, our settings for it, and the MLlib pipelines that do the same job."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.ml import Pipeline
from pyspark.ml import feature as f
from pyspark.ml.classification import NaiveBayes as MLlibNaiveBayes
from pyspark.sql import DataFrame, SparkSession

from benchmarks import data

COLUMNS = [f"x{i}" for i in range(10)]
TEXT: dict[str, Any] = {"textCols": ["text"]}


class Work(NamedTuple):
    title: str
    path: Callable[[], str]
    ours: dict[str, Any]  # the parameters of NaiveBayes
    peers: dict[str, Callable[[], Any]]  # each makes something with a `fit`
    flags: tuple[str, ...] = ()  # if given, the commands run instead, and both sides store the model and the scores


def _hashed_text(pattern: str = r"\W+", bigrams: bool = False, output: str = "features") -> list[Any]:
    stages: list[Any] = [f.RegexTokenizer(inputCol="text", outputCol="words", pattern=pattern)]
    if bigrams:
        stages.append(f.NGram(inputCol="words", outputCol="pairs"))
        stages.append(f.SQLTransformer(statement="SELECT *, concat(words, pairs) AS terms FROM __THIS__"))
    return [*stages, f.HashingTF(inputCol="terms" if bigrams else "words", outputCol=output)]


def hashing(pattern: str = r"\W+", bigrams: bool = False) -> Pipeline:
    return Pipeline(stages=[*_hashed_text(pattern, bigrams), MLlibNaiveBayes()])


def vectorizing() -> Pipeline:
    counter = f.CountVectorizer(inputCol="words", outputCol="features", vocabSize=1 << 20)
    return Pipeline(stages=[_hashed_text()[0], counter, MLlibNaiveBayes()])


class CachedVectorizing:
    """The same, with the tokens cached between the pass that finds the vocabulary and the pass that counts."""

    def fit(self, frame: DataFrame) -> Any:
        tokenizer: Any
        tokenizer, *others = vectorizing().getStages()
        words = tokenizer.transform(frame).select("label", "words").cache()
        model = Pipeline(stages=others).fit(words)
        words.unpersist()
        model.stages.insert(0, tokenizer)
        return model


def _encoded(categories: list[str], numbers: list[str], more: list[str]) -> list[Any]:
    indices, vectors = ([name + suffix for name in categories + numbers] for suffix in "iv")
    stages: list[Any] = [f.StringIndexer(inputCols=categories, outputCols=indices[: len(categories)])]
    if numbers:  # MLlib's model has one family, so measurements must be binned to stand beside counts
        binned, buckets = indices[len(categories) :], [10] * len(numbers)
        stages.append(f.QuantileDiscretizer(inputCols=numbers, outputCols=binned, numBucketsArray=buckets))
    encoder = f.OneHotEncoder(inputCols=indices, outputCols=vectors, dropLast=False)
    return [*stages, encoder, f.VectorAssembler(inputCols=vectors + more, outputCol="features"), MLlibNaiveBayes()]


def one_hot() -> Pipeline:
    return Pipeline(stages=_encoded(COLUMNS, [], []))


def mixed() -> Pipeline:
    return Pipeline(stages=[*_hashed_text(output="hashed"), *_encoded(COLUMNS[:5], COLUMNS[5:], ["hashed"])])


def hashed_categories() -> Pipeline:
    hasher = f.FeatureHasher(inputCols=COLUMNS, outputCol="features", numFeatures=1 << 14)
    return Pipeline(stages=[hasher, MLlibNaiveBayes()])


def assembled() -> Pipeline:
    assembler = f.VectorAssembler(inputCols=COLUMNS, outputCol="features")
    return Pipeline(stages=[assembler, MLlibNaiveBayes(modelType="gaussian")])


def sparse_vectors() -> str:
    """The Zipf text as HashingTF gives it: 400,000 Vectors of size 2^18."""
    if not Path(folder := data.CACHE / "vectors", "_SUCCESS").exists():
        frame = SparkSession.active().read.parquet(data.zipf())
        hashed = Pipeline(stages=_hashed_text()).fit(frame).transform(frame)
        hashed.select("label", "features").write.parquet(str(folder), "overwrite")
    return str(folder)


_english = partial(data.repeated, "imdb", "20news")
_by_character: dict[str, Callable[[], Any]] = {"HashingTF": partial(hashing, "")}
WORK = {
    "zipf": Work("Zipf text, 1.5 GB", partial(data.zipf, 5), TEXT, {"HashingTF": hashing}),
    "exact": Work(
        "Zipf text, 290 MB", data.zipf, TEXT,
        {"CountVectorizer": vectorizing, "CountVectorizer, cached": CachedVectorizing},
    ),
    "english": Work("English", _english, TEXT, {"HashingTF": hashing}),
    "bigrams": Work("English, bigrams", _english, TEXT | {"ngrams": 2}, {"HashingTF": partial(hashing, bigrams=True)}),
    "short": Work("Short texts", partial(data.repeated, "sms_spam", size=10**8), TEXT, {"HashingTF": hashing}),
    "chinese": Work("Chinese", partial(data.repeated, "waimai_10k", size=10**8), TEXT, _by_character),
    "thai": Work("Thai letters", partial(data.transliterated, "thai"), TEXT, _by_character),
    "cyrillic": Work(
        "Cyrillic letters", partial(data.transliterated, "cyrillic"), TEXT, {"HashingTF": partial(hashing, r"(?U)\W+")}
    ),
    "1000": Work("1,000 classes", partial(data.zipf_classes, 1000, 100_000), TEXT, {}),
    "5000": Work("5,000 classes", partial(data.zipf_classes, 5000, 40_000), TEXT, {}),
    "mixed": Work(
        "Text, 5 categories and 5 numbers", data.mixed,
        TEXT | {"categoricalCols": COLUMNS[:5], "gaussianCols": COLUMNS[5:]}, {"HashingTF, OneHotEncoder": mixed},
        ("--text", "text", "--categorical", *COLUMNS[:5], "--gaussian", *COLUMNS[5:]),
    ),
    "categories": Work(
        "10 categories", data.categories, {"categoricalCols": COLUMNS},
        {"OneHotEncoder": one_hot, "FeatureHasher": hashed_categories},
    ),
    "gaussian": Work("10 Gaussians", data.gaussians, {"gaussianCols": COLUMNS}, {"VectorAssembler": assembled}),
    "vectors": Work("Sparse Vectors", sparse_vectors, {}, {"NaiveBayes": MLlibNaiveBayes}),
}  # fmt: skip
