"""Staging, promotion and pruning on an object store."""

import pytest

from spark_nb.spark.hadoop_fs import resolve
from spark_nb.store.versions import Store
from tests.helpers import learn, random_table


@pytest.mark.usefixtures("s3")
def test_on_s3_replaced_versions_wait_out_their_grace(nb, spark):
    store, model = Store(*resolve(spark, "s3a://lake/retained")), ["--model", "s3a://lake/retained"]
    store.add(first := learn(random_table(0), text=["text"]), "train")
    staged = nb.ok("revise", *model, "--smoothing", 2, "--stage")["model_id"]
    nb.ok("promote", *model, "--model-version", staged)
    assert nb.ok("prune", *model, "--keep-versions", 1)["removed"] == []
    assert nb.ok("prune", *model, "--keep-versions", 1, "--grace-hours", 0)["removed"] == [first.model_id]
    assert (store.open().state().classifier.spec.smoothing, store.staged()) == (2, [])
    assert store.names() == [first.model_id, staged]  # the first folder has the statistics that both shared
