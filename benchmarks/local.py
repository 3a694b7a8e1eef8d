"""Scoring with no JVM: one short message, and a batch against scikit-learn."""

from functools import partial
from statistics import median

import pyarrow as pa
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks import data
from benchmarks.harness import print_header, print_row, timed
from spark_nb import LocalModel
from spark_nb.core.aggregation.partition import aggregate_table
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec


def main() -> None:
    print_header(
        [
            "Model and messages",
            "One message, µs",
            "scikit-learn, µs",
            "Batch, rows",
            "Batch, ms",
            "scikit-learn, ms",
            "Ratio",
        ]
    )
    for name, copies in (("sms_spam", 50), ("banking77", 20), ("20news", 1)):
        (train, test), spec = data.public(name), Spec(text=("text",))
        ours = LocalModel(ModelState(spec, aggregate_table(train, spec, "string"), TrainingMetadata(())))
        peer = make_pipeline(CountVectorizer(token_pattern=r"\w+"), MultinomialNB())
        peer.fit(train["text"].to_pylist(), train["label"].to_pylist())
        texts = test["text"].to_pylist()
        short = [text[:160] for text in texts[:1000]]
        one = median(timed(partial(ours.predict_proba, [{"text": text}]))[0] for text in short)
        peer_one = median(timed(partial(peer.predict_proba, [text]))[0] for text in short[:200])
        batch = pa.table({"text": texts * copies})
        pairs = [
            (timed(partial(ours.predict, batch))[0], timed(partial(peer.predict, texts * copies))[0]) for _ in range(5)
        ]
        times = [round(1e3 * median(side)) for side in zip(*pairs, strict=True)]
        ratio = f"{median(slow / fast for fast, slow in pairs):.1f}×"
        print_row([name, round(1e6 * one), round(1e6 * peer_one), f"{len(batch):,}", *times, ratio])


if __name__ == "__main__":
    main()
