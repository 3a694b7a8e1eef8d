"""Other text classifiers on the same Zipf text and the same two cores, in one process with no Spark.

They read a text file in their own format, which is written beforehand and not timed. Ours reads the Parquet files.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import fasttext
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import vowpalwabbit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks import data
from benchmarks.harness import pin_cores, print_header, print_row, timed
from spark_nb import LocalModel
from spark_nb.core.aggregation.partition import aggregate_table
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec


def ours(table: pa.Table, folder: Path) -> tuple[float, float]:
    def train() -> LocalModel:
        stats = aggregate_table(pq.read_table(data.zipf()), spec := Spec(text=("text",)), "double")
        return LocalModel(ModelState(spec, stats, TrainingMetadata(())))

    training, model = timed(train)
    return training, timed(lambda: model.predict_proba(pq.read_table(data.zipf())))[0]


def _write(table: pa.Table, path: Path, line: str) -> str:
    rows = zip(table["label"].to_numpy().astype(int) + 1, table["text"].to_pylist(), strict=True)
    path.write_text("".join(line.format(*row) for row in rows))
    return str(path)


def fast_text(table: pa.Table, folder: Path) -> tuple[float, float]:
    path = _write(table, folder / "rows", "__label__{} {}\n")
    # With two threads it stops with "Encountered NaN". These twelve share the same two cores.
    training, model = timed(lambda: fasttext.train_supervised(path, epoch=1, thread=12, verbose=0))
    return training, timed(lambda: model.test(path))[0]


def vowpal_wabbit(table: pa.Table, folder: Path) -> tuple[float, float]:
    path, classes = _write(table, folder / "rows", "{} | {}\n"), len(np.unique(table["label"]))

    def run(*arguments: str) -> float:
        return timed(lambda: vowpalwabbit.Workspace(arg_list=["--quiet", "-d", path, *arguments]).finish())[0]

    return run("--oaa", str(classes), "-b", "24", "-f", f"{folder}/model"), run("-t", "-i", f"{folder}/model")


def scikit_learn(table: pa.Table, folder: Path) -> tuple[float, float]:
    texts, peer = table["text"].to_pylist(), make_pipeline(CountVectorizer(token_pattern=r"\w+"), MultinomialNB())
    return timed(lambda: peer.fit(texts, table["label"].to_numpy()))[0], timed(lambda: peer.predict_proba(texts))[0]


CONTENDERS: dict[str, Callable[[pa.Table, Path], tuple[float, float]]] = {
    "spark_nb's core, on one core": ours,
    "fastText, one epoch": fast_text,
    "Vowpal Wabbit, one pass": vowpal_wabbit,
    "scikit-learn's `CountVectorizer` and `MultinomialNB`": scikit_learn,
}


def main() -> None:
    pin_cores()
    table = pq.read_table(data.zipf())
    print_header(["Classifier", "Train, s", "Score, s"])
    for name, run in CONTENDERS.items():
        with tempfile.TemporaryDirectory() as folder:
            print_row([name, *run(table, Path(folder))])


if __name__ == "__main__":
    main()
