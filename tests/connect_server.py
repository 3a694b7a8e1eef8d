"""A Spark Connect server for the tests and the benchmarks."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def connect_server(python: str, settings: dict[str, Any]) -> Iterator[str]:
    """A server on loopback, run by another environment's Python, so that this one needs only the thin client."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = settings | {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    code = (
        "import sys; from pyspark.sql import SparkSession; "
        f"SparkSession.builder.master('local[2]').config(map={settings!r}).getOrCreate(); "
        "print('ready', flush=True); sys.stdin.read()"
    )
    python = sys.executable if python == "1" else os.path.abspath(python)
    environment, pipe = os.environ | {"PYSPARK_PYTHON": python}, subprocess.PIPE
    with subprocess.Popen([python, "-c", code], stdin=pipe, stdout=pipe, env=environment, text=True) as server:
        assert "ready\n" in (server.stdout or ())
        yield f"sc://127.0.0.1:{port}"
