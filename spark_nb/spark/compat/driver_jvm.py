"""The log and the process of the driver's JVM. A Connect client has neither, and never calls these."""

import logging
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread
from typing import Any

_PASSWORD_IN_URI = r"(?<=://)[^/:@\s\[]*:(?!\d+/)[^@\s]+(?=@)"
_SPARKS_PATTERN = "%d{yy/MM/dd HH:mm:ss} %p %c{1}: %m%n%ex"


def mask_log(secrets: Sequence[str]) -> bool:
    """Have every Log4j appender write *** for these texts, also in stack traces. False if that could not be done."""
    from py4j.protocol import Py4JError
    from pyspark import SparkContext

    jvm: Any = SparkContext._jvm
    try:
        log4j, pattern = jvm.org.apache.logging.log4j, jvm.java.util.regex.Pattern
        regex = pattern.compile("|".join([*map(pattern.quote, secrets), _PASSWORD_IN_URI]))
        masking = log4j.core.pattern.RegexReplacement.createRegexReplacement(regex, "***")
        configuration = log4j.LogManager.getContext(False).getConfiguration()
        # Log4j has no setter for it, and a new appender would lose the cluster's choice of files and filters.
        field = jvm.java.lang.Class.forName("org.apache.logging.log4j.core.appender.AbstractAppender")
        field = field.getDeclaredField("layout")
        field.setAccessible(True)
        for appender in list(configuration.getAppenders().values()):
            layout = appender.getLayout()
            is_plain = layout is not None and layout.getClass().getSimpleName() == "PatternLayout"
            if is_plain or (layout is not None and secrets):
                builder = log4j.core.layout.PatternLayout.newBuilder().withConfiguration(configuration)
                builder = builder.withPattern(layout.getConversionPattern() if is_plain else _SPARKS_PATTERN)
                field.set(appender, builder.withRegexReplacement(masking).build())
    except (Py4JError, TypeError, AttributeError):
        return False
    return True


def exit_status() -> int | None:
    """That of a JVM which this process started, if it has ended or is about to."""
    from pyspark import SparkContext

    if process := getattr(SparkContext._gateway, "proc", None):
        with suppress(Exception):
            jvm: Any = SparkContext._jvm
            jvm.java.lang.Runtime.getRuntime().removeShutdownHook(jvm.java.lang.Thread())  # refused while it exits
            return None
        with suppress(subprocess.TimeoutExpired):
            return int(process.wait(30))
    return None


def stop(spark: Any) -> None:
    """PySpark would wait for its accumulator server, which notices the end only at its next poll, a second later."""
    server: Any = getattr(context := spark.sparkContext, "_accumulatorServer", None)
    if not isinstance(getattr(server, "server_address", None), tuple):  # one on a Unix socket has a file to remove
        return spark.stop()
    context._accumulatorServer = None
    try:
        spark.stop()
    finally:
        Thread(target=server.shutdown, daemon=True).start()


def silence_gateway_errors() -> None:
    """Py4J prints a stack trace for each call to a dead JVM, before it raises the same error."""
    logging.getLogger().addFilter(_is_not_from_py4j)


def _is_not_from_py4j(record: logging.LogRecord) -> bool:
    return "py4j" not in record.pathname
