"""`spark_nb.load` from the loopback S3 server, with no JVM."""

import pytest
from pyarrow import fs

import spark_nb


@pytest.fixture
def bucket(s3, monkeypatch):
    settings = {"AWS_ENDPOINT_URL": s3, "AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing"}).items():
        monkeypatch.setenv(name, value)
    # With a region this sends nothing. It proves that every later request goes to the server.
    assert s3 in str(fs.FileSystem.from_uri("s3://lake?region=us-east-1")[0].__reduce__())
    return fs.S3FileSystem(endpoint_override=s3, region="us-east-1", access_key="testing", secret_key="testing")


@pytest.mark.parametrize("scheme", ["s3", "s3a"])
def test_a_folder_and_a_file_open_from_s3(bucket, model, tmp_path, scheme):
    (local := spark_nb.load(model)).export(tmp_path / "model.nb")
    for file in (path for path in tmp_path.rglob("*") if path.is_file()):
        with bucket.open_output_stream(f"lake/my models/{file.relative_to(tmp_path)}") as stream:
            stream.write(file.read_bytes())
    row = {"subject": "charged twice", "channel": "email", "order_value": 80.0}
    for name in ("model", "model/", "model.nb?region=us-east-1"):
        loaded = spark_nb.load(f"{scheme}://lake/my models/{name}", local.model_id)
        assert loaded.predict_proba([row]) == pytest.approx(local.predict_proba([row]))
    with pytest.raises(spark_nb.InputError, match=f"there is no model at {scheme}://lake/other"):
        spark_nb.load(f"{scheme}://lake/other")
