"""One run of a command: its arguments, a Spark session that starts on first use, and its report."""

import json
import time
from argparse import Namespace
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any

from spark_nb.app import console, session
from spark_nb.app.io.paths import TABLE, Location, check_apart
from spark_nb.app.redaction import Secrets, check_uri
from spark_nb.core.settings import flag
from spark_nb.errors import InputError
from spark_nb.store.filesystem import LocalFiles, local_path, scheme_of
from spark_nb.store.versions import Store, Version

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_READ = ("input", "examples", "validate_on")
_PATHS = (*_READ, "from", "model", "output", "report")


class Run(ExitStack):
    def __init__(self, args: Namespace, secrets: Secrets) -> None:
        super().__init__()
        self.args, self._secrets, self.hide = args, secrets, secrets.hide
        self._started = time.monotonic()
        self._spark: SparkSession | None = None
        self._places: dict[str, Location] = {}
        self._paths = [
            (name, path)
            for name in _PATHS
            if (value := getattr(args, name, None))
            for path in (value if isinstance(value, list) else [value])
        ]
        secrets.learn([*args.conf.items(), *getattr(args, "read_option", {}).items()])
        for name, path in self._paths:
            check_uri(path, flag(name))

    def check_paths(self) -> None:
        """Refuse missing inputs and overlapping paths: first those that can be judged without Spark."""
        paths = [(name, path) for name, path in self._paths if not path.startswith(TABLE)]
        for known in ([item for item in paths if self.is_local(item[1])], paths):
            locations = [(name, self.locate(path)) for name, path in known]
            for name, location in locations:
                if name in _READ and not location.is_glob and not location.files.exists(location.path):
                    raise InputError(f"{flag(name)} {location.path} does not exist; check the path")
                if name == "report" and location.files.is_folder(location.path):
                    raise InputError(f"--report {location.path} is a folder; name a file")
            for name, location in locations:
                if name in ("model", "output", "report"):
                    others = {flag(other): to.path for other, to in locations if other not in (name, "from")}
                    check_apart(flag(name), location.path, others)

    @property
    def spark(self) -> "SparkSession":
        return self.start_spark()

    def start_spark(self) -> "SparkSession":
        if self._spark is None:
            args, catalog = self.args, any(path.startswith(TABLE) for _, path in self._paths)
            starting = session.session(f"spark-nb {args.command}", args.master, args.conf, catalog)
            session.check_installed()
            if not session.submitted():
                console.log("Starting Spark")
            self._spark = self.enter_context(starting)
            from spark_nb.spark import compat
            from spark_nb.spark.errors import input_errors

            self._secrets.learn(compat.settings(self._spark))
            self.enter_context(input_errors())
        return self._spark

    def is_local(self, path: str) -> bool:
        """Whether a path is known to be local before Spark starts."""
        bare = not scheme_of(path) and not path.startswith(TABLE)
        return scheme_of(path) == "file" or (bare and session.bare_paths_are_local(self.args.conf))

    def locate(self, path: str) -> Location:
        if path not in self._places:
            if self.is_local(path):
                self._places[path] = Location(LocalFiles(), local_path(path))
            else:
                spark = self.spark
                from spark_nb.spark.hadoop_fs import resolve

                self._places[path] = Location(*resolve(spark, path))
        return self._places[path]

    def store(self, path: str | None = None) -> Store:
        path = path or self.args.model
        if path.startswith(TABLE):
            raise InputError(f"a model lives in a folder, not in {path}; give a path or URI")
        return Store(*self.locate(path))

    def version(self) -> Version:
        """The version that this run works with, whatever is published meanwhile."""
        return self.store().open(getattr(self.args, "model_version", None))

    def step(self, title: str) -> AbstractContextManager[None]:
        spark = self.spark
        from spark_nb.spark import compat

        return console.step(title, lambda: compat.task_progress(spark))

    def report(self, facts: dict[str, Any]) -> dict[str, Any]:
        seconds = round(time.monotonic() - self._started, 1)
        facts = {"command": self.args.command, "rows_read": 0, "model_id": None, **facts, "seconds": seconds}
        if self.args.report:
            files, path = self.locate(self.args.report)
            files.write(path, json.dumps(facts, indent=2, ensure_ascii=False).encode() + b"\n")
        return facts
