"""The kernels run from a zip, with or without a folder to cache them in."""

import os
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT

PROGRAM = """
import sys, tempfile
import pyarrow as pa
from spark_nb.core.text import tokenizer
assert "numba" not in sys.modules
assert ".zip" in tokenizer.__file__
tempfile.tempdir = sys.argv[1]
print(tokenizer.split(pa.array(["Two words"])).indptr[-1])
"""
SPLIT = "from spark_nb.core.text import tokenizer; tokenizer.split(tokenizer.from_strings(['a b']))"


def run(folder, archive, home, temporary):
    with zipfile.ZipFile(folder / archive, "w") as zipped:
        for file in (ROOT / "spark_nb").rglob("*.py"):
            zipped.write(file, file.relative_to(ROOT))
    settings = {"PYTHONPATH": str(folder / archive), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    environment = os.environ | settings | {"NUMBA_DEBUG_CACHE": "1"}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, temporary], cwd=folder, env=environment, text=True)
    assert output.splitlines()[-1] == "2"
    return output


def test_the_cache_outlives_the_path_of_the_zip(tmp_path):
    assert "data saved" in run(tmp_path, "one.zip", os.devnull, tmp_path)
    assert "data loaded" in run(tmp_path, "other.zip", os.devnull, tmp_path)


def test_no_folder_is_needed_and_none_that_others_can_write_is_used(tmp_path):
    (shared := tmp_path / f"spark_nb-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    assert "cache" not in run(tmp_path, "one.zip", tmp_path, os.devnull)
    assert not list(shared.iterdir())


@pytest.mark.parametrize("collecting", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(collecting):
    program = f"import gc; gc.{'enable' if collecting else 'disable'}(); {SPLIT}; assert gc.isenabled() == {collecting}"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
