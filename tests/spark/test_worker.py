"""What a new Python worker has to load before it can work."""

import os
import pickle
import subprocess
import sys

import pyarrow as pa
import pytest
from pyspark import cloudpickle

from spark_nb.core.spec import Spec
from spark_nb.spark import compat
from spark_nb.spark.scoring import outputs
from tests.helpers import ROOT, SETUPS, learn, random_table

PROGRAM = """
import pickle, sys
from spark_nb.core import stats
from spark_nb.core.aggregation.partition import aggregate_partition
from spark_nb.spark.scoring.arguments import Layout, Part
from spark_nb.spark.scoring.batches import score_and_tally
from spark_nb.spark.training.sharding import Sharding

table, jobs = pickle.load(sys.stdin.buffer)
layout, batch = Layout([Part([name]) for name in table.column_names]), table.to_batches()[0].columns
for name, (spec, model, outputs) in jobs.items():
    assert list(score_and_tally(model, iter([batch]), layout, outputs, 0, False))
    assert "scipy.sparse" not in sys.modules, name
for name, (spec, model, outputs) in jobs.items():
    for key, statistic in aggregate_partition([table], spec):
        for block in Sharding.of(spec, 2, 2).blocks(key, statistic):
            stats.merge([stats.unpack(block.block)] * 2)
    assert "pandas" not in sys.modules, name
"""
NUMBERS_PROGRAM = """
import pickle, sys
import numpy

unwanted = {"pyarrow.compute", "numpy.random", "numba"} - sys.modules.keys()  # NumPy 1 loads all its own parts

from spark_nb.spark.scoring.arguments import Layout, Part
from spark_nb.spark.scoring.batches import score_batches

packed, model, outputs = pickle.load(sys.stdin.buffer)
assert list(score_batches(model, [Layout([Part(["size", "count"])]).table([packed])], outputs))
assert not (loaded := unwanted & sys.modules.keys()), loaded
"""


def test_gaussians_are_scored_with_numpy_alone():
    model = learn(random_table(0), **SETUPS["gaussian"]).classifier
    wanted = {name: output for name, output in outputs.for_pipelines(model).items() if name != "predictedLabel"}
    job = cloudpickle.dumps((pa.array([[0.5, 1.0], [2.5, 3.0]]), model, wanted))
    subprocess.run([sys.executable, "-c", NUMBERS_PROGRAM], input=job, cwd=ROOT, check=True)


def test_the_usual_models_need_no_pandas_and_score_without_scipy():
    table, jobs = random_table(0), {}
    for name in sorted(SETUPS.keys() - {"multinomial-tfidf", "gaussian-vector"}):
        model = learn(table, **SETUPS[name]).classifier
        wanted = outputs.for_pipelines(model) | {"likeliest": outputs.likeliest(model, 2)}
        jobs[name] = Spec(**SETUPS[name]), model, wanted
    subprocess.run([sys.executable, "-c", PROGRAM], input=cloudpickle.dumps((table, jobs)), cwd=ROOT, check=True)


@pytest.mark.classic
@pytest.mark.parametrize("batch_rows", [None, 10])
def test_our_workers_load_the_installed_pyspark_and_the_users_sitecustomize(spark, tmp_path, monkeypatch, batch_rows):
    def probe(_):
        return [(sys.modules["pyspark"].__file__, getattr(sys.modules["sitecustomize"], "OWNER", None))]

    (tmp_path / "sitecustomize.py").write_text("OWNER = 'the user'")
    monkeypatch.setitem(spark.sparkContext.environment, "PYTHONPATH", str(tmp_path))
    ((ours, owner),) = compat.items(spark.range(1, numPartitions=1), probe, batch_rows).collect()
    assert os.path.isfile(ours)
    assert owner == "the user"
    ((theirs, _),) = spark.sparkContext.parallelize([0], 1).mapPartitions(probe).collect()
    assert "pyspark.zip" in theirs


def test_the_start_leaves_the_archives_of_another_spark_alone(tmp_path):
    path = [str(tmp_path / "python/lib/pyspark.zip"), str(ROOT / "spark_nb/spark/compat/startup")]
    program = "import pickle, sys; pickle.dump(sys.path, sys.stdout.buffer)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
    started = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True)
    assert [entry for entry in pickle.loads(started.stdout) if entry in path] == path[:1]
    assert not started.stderr
