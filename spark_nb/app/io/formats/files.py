"""Opens a file, a folder or a glob of plain files as a DataFrame."""

from collections.abc import Callable, Mapping

from pyspark.sql import DataFrame

from spark_nb.app.io.formats import is_learned_from
from spark_nb.app.io.formats.csv.options import CsvOptions
from spark_nb.app.io.formats.csv.reader import read_csv
from spark_nb.app.io.formats.file_set import FileSet
from spark_nb.app.io.formats.json_reader import read_json
from spark_nb.app.io.formats.parquet_reader import read_parquet
from spark_nb.app.io.partitions import PartitionValues
from spark_nb.app.run import Run
from spark_nb.core.columns.schema import MENTIONED


def read_files(
    run: Run,
    name: str,
    kind: str,
    roles: Mapping[str, str],
    partition: PartitionValues,
    check_files: Callable[[list[str]], None],
) -> DataFrame:
    """`check_files` gets the URIs of the files that `name` resolves to, and may refuse them."""
    args = run.args
    if kind in ("csv", "tsv"):
        dialect = CsvOptions.of(args.read_option, tabs=kind == "tsv")
        return read_csv(FileSet(run, name, {}, check_files), dialect, roles, partition)
    files = FileSet(run, name, args.read_option, check_files)
    if kind == "json":
        # Labels that have not arrived yet are left out like any null, but there is no evaluating without them.
        optional = [c for c, role in roles.items() if role != "label" or args.command == "update"]
        return read_json(files, roles, [] if is_learned_from(args, name) else optional)
    if kind != "parquet":
        return files.load(files.reader(kind))
    folded = {column.casefold(): role for column, role in roles.items()}

    def is_taken_whole(column: str) -> bool:
        """Whether the run learns from the column or copies it, and so needs every digit."""
        if role := folded.get(column.casefold()):
            return role != MENTIONED
        copies = hasattr(args, "keep") and name == args.input
        return copies and (args.keep is None or column.casefold() in map(str.casefold, args.keep))

    return read_parquet(files, is_taken_whole)
