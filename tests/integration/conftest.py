"""Real services, each started here on loopback. `make test-integration` fetches them first."""

import http.client
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pyspark
import pytest

from tests.helpers import ROOT, lacking

JARS = ROOT / ".cache" / "jars"
SECRET = "not-a-real-secret-key"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def fetched():
    def existing(path):
        if not (ROOT / path).exists():
            lacking(f"{path} is not there; run make test-integration")
        return ROOT / path

    return existing


@pytest.fixture(scope="session")
def started():
    """Starts a process in a group of its own, which is ended with the tests."""
    processes = []

    def start(argv, **kwargs):
        processes.append(subprocess.Popen(list(map(str, argv)), start_new_session=True, **kwargs))
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="session")
def s3(fetched, started):
    """The endpoint of a server that has the buckets `lake` and `guarded`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = [fetched(".venv-s3/bin/moto_server"), "-H", "127.0.0.1", "-p", port]
    started(server, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(300):
        with suppress(OSError):
            for bucket in ("lake", "guarded"):
                direct.open(urllib.request.Request(f"http://127.0.0.1:{port}/{bucket}", method="PUT"))
            return f"http://127.0.0.1:{port}"
        time.sleep(0.2)
    pytest.fail("the S3 server did not start")


@pytest.fixture(scope="session")
def guarded_s3(s3):
    """A proxy that plays a policy for one prefix: it denies every key and listing outside `teams/ours*`."""

    class Policy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def forward(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            key = unquote(url.path).removeprefix("/guarded").lstrip("/") or parse_qs(url.query).get("prefix", [""])[0]
            status, headers, answer = 403, {}, b"<Error><Code>AccessDenied</Code></Error>"
            if key.startswith("teams/ours") or url.query.startswith("delete"):
                with closing(http.client.HTTPConnection(urlsplit(s3).netloc)) as server:
                    server.request(
                        self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"}
                    )
                    response = server.getresponse()
                    status, headers, answer = response.status, dict(response.getheaders()), response.read()
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(answer)} | headers | {"Connection": "close"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else answer)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Policy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


@pytest.fixture(scope="session")
def hdfs(fetched, started, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hdfs")
    classes = f"{fetched(JARS / 'hdfs')}/*:{Path(pyspark.__file__).parent}/jars/*"
    with (folder / "log").open("w") as log:
        argv = ["java", "-cp", classes, Path(__file__).with_name("Hdfs.java"), folder / "data"]
        cluster = started(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True, cwd=folder)
    uri = next((line.strip() for line in cluster.stdout if line.startswith("hdfs://")), None)
    assert uri, (folder / "log").read_text()[-3000:]
    return uri


@pytest.fixture(scope="session")
def spark_settings(fetched, request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogs")
    iceberg = {
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": str(folder / "iceberg"),
        "spark.sql.catalog.mem": "org.apache.iceberg.spark.SparkCatalog",  # its FileIO is not Hadoop's
        "spark.sql.catalog.mem.catalog-impl": "org.apache.iceberg.inmemory.InMemoryCatalog",
        "spark.sql.catalog.mem.warehouse": "memory://warehouse",
    }
    if (release := pyspark.__version__[:3]) in ("3.5", "4.1"):  # only the tests of Iceberg run there
        return iceberg | {"spark.driver.extraClassPath": f"{fetched(JARS / f'iceberg-{release}')}/*"}
    s3, guarded_s3 = map(request.getfixturevalue, ("s3", "guarded_s3"))
    return {
        "spark.driver.extraClassPath": f"{fetched(JARS / 'delta')}/*:{fetched(JARS / 's3')}/*",
        "spark.driver.extraJavaOptions": f"-Dderby.system.home={folder}",
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.hadoop.fs.s3a.endpoint": s3,
        "spark.hadoop.fs.s3a.bucket.guarded.endpoint": guarded_s3,
        "spark.hadoop.fs.s3a.endpoint.region": "us-east-1",
        "spark.hadoop.fs.s3a.retry.limit": 1,
        "spark.hadoop.fs.s3a.path.style.access": True,
        "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "spark.hadoop.fs.s3a.access.key": "testing",
        "spark.hadoop.fs.s3a.secret.key": SECRET,
    }


@pytest.fixture(scope="session")
def cold():
    """The environment for a process that starts a Spark of its own."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_GATEWAY")}
    return kept | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
