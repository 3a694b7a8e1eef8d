"""How long a process takes to get the kernels that train and score bigrams, from an empty and from a full cache."""

import os
import subprocess
import sys
import tempfile

import pyarrow as pa

from benchmarks.harness import timed
from spark_nb.core.aggregation.partition import aggregate_table
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally


def train_and_score(table: pa.Table) -> None:
    spec = Spec(text=("text",), ngrams=2)
    learned = aggregate_table(table, spec, "string")
    list(learned.statistics["text:text"].shards(2))
    list(Classifier(spec, learned).posteriors(pa.table({"text": ["café unseen"]}), Tally()))


def main() -> None:
    if "--once" in sys.argv:
        table = pa.table({"label": ["a", "b"], "text": ["one Café", "two words"]})
        return print(f"{timed(lambda: train_and_score(table))[0]:.1f} s")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("an empty", "a full"):
            print(f"with {state} cache, and the import of Numba:", end=" ", flush=True)
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-m", "benchmarks.compiling", "--once"], env=environment, check=True)


if __name__ == "__main__":
    main()
