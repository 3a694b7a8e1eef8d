"""The inputs: generated from a seed, or public data repeated to size. Each is written once and reused."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

CACHE = Path(__file__).parents[1] / ".cache" / "benchmarks"
TEXT_BYTES = 290_000_000
FILES = 4


def stored(name: str, files: int, make: Callable[[int], pa.Table]) -> str:
    folder = CACHE / name
    if not folder.exists():
        draft = CACHE / f"{name}.draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        for part in range(files):
            pq.write_table(make(part), draft / f"part-{part:05}.parquet", row_group_size=25_000)
        draft.rename(folder)
    return str(folder)


def words(count: int) -> pa.Array:
    """Distinct lower-case words. As in English, frequent ones are short, and a tenth of tokens top 8 letters."""
    random, rank = np.random.default_rng(0), np.arange(count)
    digits = 1 + (rank[:, None] >= 26 ** np.arange(1, 7)).sum(axis=1)
    typical = 2.0 + 0.46 * np.log(rank + 1)
    lengths = np.clip(np.round(random.normal(typical, 0.36 * typical)), digits, 16).astype(int)
    letters = random.integers(0, 26, (count, 16), dtype=np.uint8)
    for index in range(7):  # the rank in base 26 comes first, which makes repeats rare
        letters[:, index] = np.where(index < digits, rank // 26**index % 26, letters[:, index])
    data = (letters + ord("a"))[np.arange(16) < lengths[:, None]]
    buffers = [None, pa.py_buffer(np.append(0, lengths.cumsum())), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), count, buffers)


def documents(vocabulary: pa.Array, terms: NDArray[np.int64], lengths: NDArray[np.int64]) -> pa.Array:
    tokens = pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), vocabulary.take(terms))
    return pc.binary_join(tokens, pa.scalar(" ", pa.large_string())).cast(pa.string())


def zipf_table(seed: int, rows: int, vocabulary: pa.Array, classes: int, majority: float = 0) -> pa.Table:
    """Documents of 120 tokens on average. A fifth of the tokens are drawn from the class's own ranking."""
    random, size = np.random.default_rng(seed), len(vocabulary)
    labels = random.integers(0, classes, rows) * (random.random(rows) >= majority)
    lengths = random.integers(20, 221, rows)
    shares = (1 / np.arange(1, size + 1)).cumsum()
    terms = np.searchsorted(shares, random.random(lengths.sum()) * shares[-1])
    topical = random.random(len(terms)) < 0.2
    terms = (terms + topical * np.repeat(labels, lengths) * 37) % size
    return pa.table({"label": labels.astype(float), "text": documents(vocabulary, terms, lengths)})


def zipf(times: int = 1) -> str:
    """400,000 documents for each of `times`, about 290 MB, over 500,000 terms and 20 classes."""
    vocabulary = words(500_000)
    return stored(f"zipf-x{times}", FILES * times, lambda part: zipf_table(part, 100_000, vocabulary, 20))


def repeated(*names: str, size: int = TEXT_BYTES) -> str:
    """Public text sets, shuffled together and repeated to `size` bytes."""

    def make(part: int) -> pa.Table:
        folder = Path(os.environ["SPARK_NB_DATASETS"])
        sets = [pq.read_table(folder / f"{name}.parquet", columns=["text", "label"]) for name in names]
        table = pa.concat_tables(one.cast(pa.schema({"text": pa.string(), "label": pa.string()})) for one in sets)
        labels = table["label"].combine_chunks().dictionary_encode().indices.cast(pa.float64())
        rows = int(size / FILES / pc.mean(pc.binary_length(table["text"])).as_py())
        order = np.random.default_rng(part).permutation(max(rows, len(table)))[:rows] % len(table)
        return pa.table({"label": labels, "text": table["text"]}).take(order)

    return stored(f"{'-'.join(names)}-{size}", FILES, make)


def resampled(name: str, rows: int) -> str:
    """Rows drawn from a public set, with all its columns."""

    def make(part: int) -> pa.Table:
        table = pq.read_table(Path(os.environ["SPARK_NB_DATASETS"], f"{name}.parquet")).drop_columns("split")
        return table.take(np.random.default_rng(part).integers(0, len(table), rows // FILES))

    return stored(f"{name}-{rows}-rows", FILES, make)


def categories() -> str:
    """4 million rows: 10 string columns of 4 to 100 values, and 5 classes."""

    def make(part: int) -> pa.Table:
        random = np.random.default_rng(part)
        labels = random.integers(0, 5, 1_000_000)
        columns = {"label": labels.astype(float)}
        for column, size in enumerate([4, 6, 8, 12, 16, 20, 30, 40, 60, 100]):
            values = pa.array([f"value_{value}" for value in range(size)])
            columns[f"x{column}"] = values.take((random.geometric(3 / size, len(labels)) + labels) % size)
        return pa.table(columns)

    return stored("categories", FILES, make)


def transliterated(script: str) -> str:
    """100 MB of imdb, with a letter of another script for each Latin one. The Thai has vowel marks, and few spaces."""
    latin = "etaoinshrdlcumwfgypbvkjxqz"
    letters = {"cyrillic": "етаоинсшрдлцумвфгыпбжкйхчз", "thai": "ีนาัิรสหกดลคุมวฟงยปบทขจซชพ"}[script]
    mapping = str.maketrans(latin + latin.upper(), letters + letters.upper(), " " if script == "thai" else "")

    def make(part: int) -> pa.Table:
        table = pq.read_table(sorted(Path(repeated("imdb", size=10**8)).iterdir())[part])
        texts = pa.array([text.translate(mapping) for text in table["text"].to_pylist()])
        return table.set_column(1, "text", texts)[: int(len(table) * 10**8 / FILES / texts.nbytes)]

    return stored(script, FILES, make)


def zipf_classes(classes: int, rows: int) -> str:
    return stored(f"zipf-{classes}", FILES, lambda part: zipf_table(part, rows // FILES, words(500_000), classes))


def mixed() -> str:
    """The Zipf text, beside 5 columns of categories and 5 of numbers."""

    def make(part: int) -> pa.Table:
        table, random = pq.read_table(sorted(Path(zipf()).iterdir())[part]), np.random.default_rng(part)
        labels = table["label"].to_numpy().astype(int)
        for column, size in enumerate([4, 8, 16, 30, 100]):
            values = pa.array([f"value_{value}" for value in range(size)])
            table = table.append_column(f"x{column}", values.take((random.geometric(0.3, len(table)) + labels) % size))
            table = table.append_column(f"x{column + 5}", [random.normal(labels * 0.1, 1)])
        return table

    return stored("mixed", FILES, make)


def many_categories() -> str:
    """2 million rows: 5 string columns of 300,000 values each."""

    def make(part: int) -> pa.Table:
        random, values, rows = np.random.default_rng(part), words(300_000).cast(pa.string()), 500_000
        columns = {f"x{i}": values.take(random.integers(0, len(values), rows)) for i in range(5)}
        return pa.table({"label": random.integers(0, 5, rows).astype(float)} | columns)

    return stored("many-categories", FILES, make)


def gaussians(rows: int = 4_000_000, width: int = 10) -> str:
    def make(part: int) -> pa.Table:
        random = np.random.default_rng(part)
        labels = random.integers(0, 5, rows // FILES).astype(float)
        return pa.table({"label": labels} | {f"x{i}": random.normal(labels * 0.3, 1 + i % 3) for i in range(width)})

    return stored(f"gaussians-{rows}x{width}", FILES, make)


def many_classes() -> str:
    """1,000 classes over 2 million terms, with about 18 million non-zero counts."""
    vocabulary = words(2_000_000)

    def make(part: int) -> pa.Table:
        random, rows = np.random.default_rng(part), 45_500
        terms = random.integers(0, len(vocabulary), rows * 100)
        return pa.table(
            {"label": random.integers(0, 1000, rows), "text": documents(vocabulary, terms, np.full(rows, 100))}
        )

    return stored("many-classes", FILES, make)


def many_terms() -> str:
    """20 million terms that occur once, beside as many tokens from 50,000 that recur."""

    def make(part: int) -> pa.Table:
        random, rows = np.random.default_rng(part), 25_000
        terms = np.column_stack(
            [50_000 + part * rows * 100 + np.arange(rows * 100), random.integers(0, 50_000, rows * 100)]
        )
        spelled = pc.binary_join_element_wise("t", pa.array(terms.ravel()).cast(pa.string()), "").cast(
            pa.large_string()
        )
        return pa.table(
            {
                "label": random.integers(0, 20, rows),
                "text": documents(spelled, np.arange(terms.size), np.full(rows, 200)),
            }
        )

    return stored("many-terms", 8, make)


def small_zipf(name: str, files: int = FILES, majority: float = 0, huge: bool = False) -> str:
    """100,000 Zipf documents. If `huge`, there is one of 50 MB, and as much less in the others."""
    vocabulary = words(500_000)

    def make(part: int) -> pa.Table:
        table = zipf_table(part, 100_000 // files, vocabulary, 20, majority)
        if huge and not part:
            text = " ".join(zipf_table(99, 70_000, vocabulary, 20)["text"].to_pylist())[:50_000_000]
            return pa.table({"label": [0.0], "text": [text]})
        return table[: 10_000 if huge else len(table)]

    return stored(name, files, make)


def one_percent(number: int) -> str:
    """New documents like those of `zipf(10)`, and a hundredth as many."""
    return stored(
        f"news-{number}", FILES, lambda part: zipf_table(1000 + FILES * number + part, 10_000, words(500_000), 20)
    )


def public(name: str) -> tuple[pa.Table, pa.Table]:
    """A public set's training and test rows: by its `split` column, or else every fifth row is for testing."""
    table = pq.read_table(Path(os.environ["SPARK_NB_DATASETS"]) / f"{name}.parquet")
    test = table["split"].to_numpy() == "test" if "split" in table.column_names else np.arange(len(table)) % 5 == 0
    return table.filter(~test), table.filter(test)
