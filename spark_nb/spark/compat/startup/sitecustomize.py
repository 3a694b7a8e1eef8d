"""Python runs this as our workers' daemon starts, because `worker_pool` has put this folder on its path.

Spark has the daemon import PySpark from a zip of sources, which Python compiles twice over, and at every start. If that
zip lies inside an installed PySpark, then the same modules are there already compiled.
"""

import gc
import os
import sys


def _archives_of_installed_pyspark() -> list[str]:
    folder = next((entry for entry in sys.path if os.path.isdir(os.path.join(entry, "pyspark"))), None)
    if folder is None or not os.path.isdir(os.path.join(folder, "py4j")):
        return []
    package = os.path.realpath(os.path.join(folder, "pyspark")) + os.sep
    archives = [entry for entry in sys.path if entry.endswith((".zip", ".jar"))]
    return [entry for entry in archives if os.path.realpath(entry).startswith(package)]


for _entry in (os.path.dirname(__file__), *_archives_of_installed_pyspark()):
    sys.path.remove(_entry)
    sys.path_importer_cache.pop(_entry, None)

# The collector would go over the imported objects again and again, and in a forked worker that copies their pages.
gc.set_threshold(100_000)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=gc.freeze)

del sys.modules[__name__]
__import__(__name__)  # the one that this has hidden. Python expects the ImportError if there is none
