import pyarrow.parquet as pq
import pytest

from spark_nb import InputError, NaiveBayes, learn_into
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import assert_same_stats, frame_of, learn, random_table

TABLES = [random_table(seed).select(["label", "text", "size"]).drop_null() for seed in range(4)]
ESTIMATOR = {"textCols": ["text"], "gaussianCols": ["size"]}


@pytest.fixture
def stream(spark, tmp_path):
    def run(files, function, checkpoint, shuffled=False, per_batch=1):
        (tmp_path / "in").mkdir(exist_ok=True)
        for number in files:
            pq.write_table(TABLES[number], tmp_path / "in" / f"{number}.parquet")
        reader = spark.readStream.schema("label string, text string, size double")
        rows = reader.option("maxFilesPerTrigger", per_batch).parquet(str(tmp_path / "in"))
        writer = (rows.repartition(2) if shuffled else rows).writeStream.foreachBatch(function)
        writer = writer.option("checkpointLocation", str(tmp_path / checkpoint))
        writer.trigger(availableNow=True).start().awaitTermination()

    return run


def assert_learned(path, count):
    found = Store(LocalFiles(), str(path)).open().state().stats
    assert_same_stats(found, learn(*TABLES[:count], text=["text"], gaussian=["size"]).stats, exactly=True)


def test_each_file_counts_once_across_restarts_and_checkpoints(stream, tmp_path):
    learner = learn_into(tmp_path / "model", NaiveBayes(**ESTIMATOR), keep_versions=2)

    def failing_after_it_learned(rows, number):
        learner(rows, number)
        assert number == 0, "the driver dies"

    with pytest.raises(Exception, match="the driver dies"):
        stream([0, 1], failing_after_it_learned, "first")
    stream([2], learner, "first")
    assert_learned(tmp_path / "model", 3)
    stream([3], learner, "second", per_batch=9)
    assert_learned(tmp_path / "model", 4)
    assert len(list((tmp_path / "model" / "versions").iterdir())) == 2


@pytest.mark.classic
def test_a_new_checkpoint_on_rows_of_unknown_origin_must_be_vouched_for(stream, tmp_path):
    stream([0], learn_into(tmp_path / "model", NaiveBayes(**ESTIMATOR)), "first", shuffled=True)
    (tmp_path / "in" / "0.parquet").unlink()
    with pytest.raises(Exception, match="new_rows_only"):
        stream([1], learn_into(tmp_path / "model"), "second", shuffled=True)
    stream([], learn_into(tmp_path / "model", new_rows_only=True), "second", shuffled=True)
    assert_learned(tmp_path / "model", 2)


def test_compacted_files_are_recognised_or_refused(stream, tmp_path):
    learner = learn_into(tmp_path / "model", NaiveBayes(**ESTIMATOR))
    stream([0, 1], learner, "first", per_batch=9)
    pq.write_table(pq.read_table(tmp_path / "in"), tmp_path / "in" / "compacted.parquet")
    for number in (0, 1):
        (tmp_path / "in" / f"{number}.parquet").unlink()
    with pytest.raises(Exception, match="moved, compacted or deleted"):
        stream([2], learner, "second", per_batch=9)
    (tmp_path / "in" / "2.parquet").unlink()
    stream([], learner, "third")
    stream([2], learner, "third")
    assert_learned(tmp_path / "model", 3)


def test_files_that_fit_has_read_are_not_streamed_in_again(spark, stream, tmp_path):
    stream([0], lambda *_: None, "unrelated")
    NaiveBayes(**ESTIMATOR).fit(spark.read.parquet(str(tmp_path / "in"))).save(tmp_path / "model")
    with pytest.raises(Exception, match="the model was trained on"):
        stream([], learn_into(tmp_path / "model"), "first")
    assert_learned(tmp_path / "model", 1)


def test_a_fold_column_that_a_stream_would_ignore_is_refused(spark, tmp_path):
    learner, rows = learn_into(tmp_path, NaiveBayes(**ESTIMATOR, foldCol="customer")), frame_of(spark, TABLES[0])
    with pytest.raises(InputError, match="has no effect without tune"):
        learner(rows, 0)
    Store(LocalFiles(), str(tmp_path)).add(learn(TABLES[0], text=["text"], gaussian=["size"]), "train")
    with pytest.raises(InputError, match="not trained with this foldCol"):
        learner(rows, 0)
