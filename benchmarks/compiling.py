"""How long a process takes to get the kernels that train and score text, from an empty and from a full cache."""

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

PLAIN = Spec(text=("text",))
SPECS = {
    "words": [PLAIN],
    "all that tuning tries": [PLAIN, PLAIN.replace(ngrams=2, subwords=True, term_weight="lognorm")],
}


def train_and_score(table: pa.Table, specs: list[Spec]) -> None:
    for spec in specs:
        learned = aggregate_table(table, spec, "string")
        list(learned.statistics["text:text"].shards(2))
        list(Classifier(spec, learned).posteriors(pa.table({"text": ["café unseen"]}), Tally()))


def main() -> None:
    if sys.argv[1:]:
        table = pa.table({"label": ["a", "b"], "text": ["one Café", "two words"]})
        return print(f"{timed(lambda: train_and_score(table, SPECS[sys.argv[1]]))[0]:.1f} s")
    for name in SPECS:
        with tempfile.TemporaryDirectory() as cache:
            for state in ("an empty", "a full"):
                print(f"{name}, with {state} cache and the import of Numba:", end=" ", flush=True)
                environment = os.environ | {"NUMBA_CACHE_DIR": cache}
                subprocess.run([sys.executable, "-m", "benchmarks.compiling", name], env=environment, check=True)


if __name__ == "__main__":
    main()
