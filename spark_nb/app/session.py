"""Starts and stops Spark, under spark-submit or without it."""

import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from spark_nb.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from spark_nb.app.redaction import Secrets

_OUT_OF_MEMORY = (52, 3)  # the exit statuses that Spark and -XX:+ExitOnOutOfMemoryError give it
_KILLED = (-9, 137)


def submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def bare_paths_are_local(conf: Mapping[str, str]) -> bool:
    """Whether that is certain without asking Spark. On a cluster, /data usually means HDFS."""
    indices = ("HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_CONF_DIR", "SPARK_HOME")
    configured = any(map(os.environ.get, indices)) or any(".fs.default" in key for key in conf)
    return not (submitted() or configured)


def check_installed() -> None:
    for package in ("pyspark", "pandas"):
        if not find_spec(package):
            raise InputError(f"this command needs {package}; install it, for example with the spark-nb[spark] extra")


@contextmanager
def session(
    name: str, master: str | None, conf: Mapping[str, str], catalog: bool, secrets: "Secrets | None" = None
) -> Iterator["SparkSession"]:
    """The running session if there is one, or else a new one that ends with the context."""
    from pyspark.sql import SparkSession

    from spark_nb.app.java import use_suitable_java
    from spark_nb.spark import compat
    from spark_nb.spark.compat import driver_jvm

    compat.silence_error_logs()
    if running := compat.running_session():
        yield running
        return
    if remote := master if (master or "").startswith("sc://") else not master and os.environ.get("SPARK_REMOTE"):
        with SparkSession.builder.remote(remote).config(map=dict(conf)).getOrCreate() as spark:
            yield spark
        return
    if not submitted():
        use_suitable_java()
        master = master or conf.get("spark.master", "local[*]")
        os.environ.setdefault("SPARK_DRIVER_MEMORY", "2g")
        # Or Spark 3.5 would wait for ever on a task whose writer thread ran out of memory.
        os.environ["SPARK_SUBMIT_OPTS"] = f"-XX:+ExitOnOutOfMemoryError {os.environ.get('SPARK_SUBMIT_OPTS', '')}"
        if master.startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    # At a terminal, a failed task's hundreds of log lines would bury our own. A cluster's log is where they belong.
    defaults = {"spark.log.level": "WARN" if submitted() else "OFF", "spark.ui.showConsoleProgress": "false"}
    if catalog:
        defaults["spark.sql.catalogImplementation"] = "hive"
    given = {**conf, **({"spark.master": master} if master else {})}
    with nullcontext() if submitted() or "spark.log.level" in conf else _jvm_output_aside():
        settings = defaults | compat.launch(given) | given
        if settings.get("spark.master", "").startswith("local"):
            settings.setdefault("spark.ui.enabled", "false")
        if not submitted():
            settings.setdefault("spark.app.name", name)
        compat.set_log_level(settings["spark.log.level"])
        if secrets:
            secrets.learn(settings.items())
            if not driver_jvm.mask_log(secrets.values) and secrets.values:
                settings["spark.log.level"] = "OFF"
                compat.set_log_level("OFF")
        spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    with _stopping(spark):
        yield spark


@contextmanager
def _stopping(spark: "SparkSession") -> Iterator[None]:
    """Stop the session at the end. If its JVM has died, every call fails with a network error that hides the cause."""
    from spark_nb.spark.compat import driver_jvm
    from spark_nb.spark.errors import OutOfMemory

    driver_jvm.silence_gateway_errors()
    try:
        yield
    except Exception as error:
        status = None if isinstance(error, InputError) else driver_jvm.exit_status()
        if status in _OUT_OF_MEMORY or "java.lang.OutOfMemoryError" in _describe_chain(error):
            raise OutOfMemory() from None
        if status in _KILLED:
            raise OutOfMemory(
                "Spark's JVM was killed, which is what a system does when it runs out of memory"
            ) from None
        raise
    finally:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            driver_jvm.stop(spark)


def _describe_chain(error: BaseException | None) -> str:
    try:
        return "" if error is None else f"{error}\n{_describe_chain(error.__context__)}"
    except Exception:  # the text of a Java exception is fetched from the JVM
        return ""


@contextmanager
def _jvm_output_aside() -> Iterator[None]:
    """A JVM started in here writes to a nameless file, which is quoted only if it fails to start."""
    sys.stdout.flush()
    ours = {stream: os.dup(stream) for stream in (1, 2)}
    with tempfile.TemporaryFile() as aside:
        for stream in ours:
            os.dup2(aside.fileno(), stream)
        try:
            yield
        except Exception as error:
            aside.seek(0)
            error.add_note(aside.read().decode(errors="replace"))
            raise
        finally:
            for stream, original in ours.items():
                os.dup2(original, stream)
                os.close(original)
