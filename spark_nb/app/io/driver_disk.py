"""In cluster deploy mode the driver runs in a container of the cluster, and its own disk goes when it ends."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath

from spark_nb.errors import InputError

SHARED_PATHS = "spark.spark_nb.sharedPaths"
_MOUNTS = Path("/proc/self/mounts")
_NETWORK_FILE_SYSTEM = re.compile(r"nfs4?|cifs|smb3|lustre|gpfs|beegfs|ceph|fuse(\.(?!.*overlay).+)?")
_KUBERNETES_VOLUME = re.compile(r"spark\.kubernetes\.driver\.volumes\.(persistentVolumeClaim|nfs)\..+\.mount\.path")


def check_outlives_driver(option: str, path: str, conf: Mapping[str, str]) -> None:
    """Refuse a local path that would be lost with the driver."""
    # On Kubernetes the driver's pod submits the job anew, in client mode, and only the second setting tells.
    if conf.get("spark.submit.deployMode") != "cluster" and conf.get("spark.kubernetes.submitInDriver") != "true":
        return
    shared = [folder for key, folder in conf.items() if _KUBERNETES_VOLUME.fullmatch(key)]
    shared += [folder.strip() for folder in conf.get(SHARED_PATHS, "").split(",") if folder.strip()]
    if not (any(map(PurePath(path).is_relative_to, shared)) or _NETWORK_FILE_SYSTEM.fullmatch(_file_system(path))):
        raise InputError(
            f"in cluster deploy mode, {option} {path} would be lost with the driver's disk; give a URI such as "
            f"hdfs:// or s3a://, or, if the path is on a shared mount, pass --conf {SHARED_PATHS}=FOLDER"
        )


def _file_system(path: str) -> str:
    """The type of the mount that holds the path, or "" if that is unknown."""
    types = {}
    with suppress(OSError):
        for _, folder, kind, *_ in map(str.split, _MOUNTS.read_text(errors="replace").splitlines()):
            types[folder.replace(r"\040", " ")] = kind
    return types.get(max(filter(PurePath(path).is_relative_to, types), key=len, default=""), "")
