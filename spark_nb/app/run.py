"""One run of a command: its arguments, a Spark session that starts on first use, and its report."""

import json
import time
from argparse import Namespace
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, Any

from spark_nb.app import console, session
from spark_nb.app.io.driver_disk import check_outlives_driver
from spark_nb.app.io.paths import TABLE, Location, check_apart
from spark_nb.app.redaction import Secrets, check_uri
from spark_nb.core.model.metadata import warn
from spark_nb.core.settings import flag
from spark_nb.errors import InputError
from spark_nb.store.file_outputs import RUN_REPORT, FileKind, check_file_output
from spark_nb.store.filesystem import LocalFiles, local_path, scheme_of
from spark_nb.store.versions import Store, Version

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_READ = ("input", "examples", "validate_on")
_PATHS = (*_READ, "from", "model", "output", "report")
_MODEL_WRITERS = ("train", "update", "merge", "revise", "rollback", "promote", "prune")
_SESSION_SETTINGS, _OWN_SETTINGS = ("spark.sql.", "spark.databricks.", "hive."), "spark.spark_nb."


class Run(ExitStack):
    def __init__(self, args: Namespace, secrets: Secrets) -> None:
        super().__init__()
        self.args, self._secrets, self.hide = args, secrets, secrets.hide
        self._started = time.monotonic()
        self._spark: SparkSession | None = None
        self._locations: dict[str, Location] = {}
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
        """Refuse missing inputs, and writes that would fail or destroy something: first what needs no Spark."""
        paths = [(name, path) for name, path in self._paths if not path.startswith(TABLE)]
        if (self.args.report or "").startswith(TABLE):
            raise InputError("the run report is a file; give --report a path such as run.json")
        local = [item for item in paths if self.is_local(item[1])]
        for known in [local] * (local != paths) + [paths]:
            locations = [(name, self.locate(path)) for name, path in known]
            for name, location in locations:
                if name in _READ:
                    _check_exists(flag(name), location)
            for name, location in locations:
                if name in ("model", "output", "report"):
                    others = {flag(other): to.path for other, to in locations if other not in (name, "from")}
                    check_apart(flag(name), location.path, others)
                if name == "report":
                    check_file_output("--report", location, RUN_REPORT, replace=True)
        if session.submitted() and self.written():
            self.start_spark()  # only Spark knows the deploy mode that it was submitted in
        self._check_deploy_mode(self.args.conf)

    def written(self) -> dict[str, Location]:
        """The paths that this run writes to, by their flags."""
        names = ("output", "report", *["model"] * (self.args.command in _MODEL_WRITERS))
        paths = [(name, path) for name, path in self._paths if name in names and not path.startswith(TABLE)]
        return {flag(name): self.locate(path) for name, path in paths}

    def file_output(self, kind: FileKind) -> Location:
        """Where to write an --output that is one file, once it is known that nothing else would be replaced."""
        if self.args.output.startswith(TABLE):
            raise InputError(f"{kind.name} is a file, not a table; give --output a path")
        check_file_output("--output", target := self.locate(self.args.output), kind, self.args.overwrite)
        return target

    def _check_deploy_mode(self, conf: Mapping[str, str]) -> None:
        for option, (files, path) in self.written().items():
            if isinstance(files, LocalFiles):
                check_outlives_driver(option, path, conf)

    @property
    def spark(self) -> "SparkSession":
        return self.start_spark()

    def start_spark(self) -> "SparkSession":
        if self._spark is None:
            args, catalog = self.args, any(path.startswith(TABLE) for _, path in self._paths)
            starting = session.session(f"spark-nb {args.command}", args.master, args.conf, catalog, self._secrets)
            session.check_installed()
            if not session.submitted():
                console.log("Starting Spark")
            from spark_nb.spark import compat
            from spark_nb.spark.errors import input_errors

            was_running = compat.running_session() is not None
            self._spark = self.enter_context(starting)
            if was_running:
                self._adjust_session(self._spark)
            self._secrets.learn(settings := compat.settings(self._spark))
            self.enter_context(input_errors())
            self._check_deploy_mode(dict(settings) | args.conf)
        return self._spark

    def _adjust_session(self, spark: "SparkSession") -> None:
        """A session that was running before, as in a notebook, takes the settings of --conf for this run."""
        from spark_nb.app.io.catalog import session_settings
        from spark_nb.spark import compat

        master, started_with = self.args.master, dict(compat.settings(spark))
        ignored = [] if master in (None, started_with.get("spark.master", master)) else ["--master"]
        for key, value in self.args.conf.items():
            if key.startswith(_SESSION_SETTINGS):
                taken = self.enter_context(session_settings(spark, {key: value}))
            else:
                taken = key.startswith(_OWN_SETTINGS)
            if not taken and started_with.get(key) != value:
                ignored.append(f"--conf {key}")
        if ignored:
            warn(f"Spark is already running, so {', '.join(ignored)} cannot take effect; set that where it is started")

    def is_local(self, path: str) -> bool:
        """Whether a path is known to be local before Spark starts."""
        bare = not scheme_of(path) and not path.startswith(TABLE)
        return scheme_of(path) == "file" or (bare and session.bare_paths_are_local(self.args.conf))

    def locate(self, path: str) -> Location:
        if path not in self._locations:
            if self.is_local(path):
                self._locations[path] = Location(LocalFiles(), local_path(path))
            else:
                spark = self.spark
                from spark_nb.spark.hadoop_fs import resolve

                self._locations[path] = Location(*resolve(spark, path))
        return self._locations[path]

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


def _check_exists(option: str, location: Location) -> None:
    try:
        if not location.is_glob and not location.files.exists(location.path):
            raise InputError(f"{option} {location.path} does not exist; check the path")
    except PermissionError as error:
        raise InputError(f"{option} {location.path} cannot be read: {error.strerror}; check the credentials") from None
