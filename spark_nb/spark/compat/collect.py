"""Brings large values to the driver in as many jobs as `spark.driver.maxResultSize` calls for."""

import pickle
import re
from itertools import accumulate
from typing import Any
from zlib import crc32

from pyspark import StorageLevel

from spark_nb.spark.compat.connect_rdd import ConnectRDD


def result_budget(rdd: Any) -> int:
    """How many bytes one job may safely return. Connect streams a result, one partition at a time."""
    setting = "0" if isinstance(rdd, ConnectRDD) else rdd.context._conf.get("spark.driver.maxResultSize", "1g")
    number, unit = re.findall(r"(\d+)\s*([kmgtp]?)", setting.lower())[0]
    return int(number) * 1024 ** " kmgtp".index(unit or " ") // 2 or 2**62  # 0 stands for no limit


def collect_in_rounds(rdd: Any, about_bytes: int) -> list[Any]:
    """As `collect`. Past the budget, each job returns the next range of the items' pickled bytes."""
    if about_bytes <= (budget := result_budget(rdd)):
        return rdd.collect()
    pickled = rdd.map(pickle.dumps).map(lambda data: ((crc32(data), len(data)), data)).persist(StorageLevel.DISK_ONLY)
    try:
        keys = pickled.keys().collect()
        starts = dict(zip(keys, accumulate((size for _, size in keys), initial=0), strict=False))
        received = {key: bytearray() for key in keys}
        for first in range(0, sum(size for _, size in keys), budget):

            def piece(item: tuple[Any, bytes], first: int = first) -> tuple[Any, bytes]:
                start = first - starts[item[0]]  # a KeyError if a lost executor's item came out differently
                return item[0], item[1][max(start, 0) : max(start + budget, 0)]

            for key, data in pickled.map(piece).collect():
                received[key] += data
        return [pickle.loads(received[key]) for key in keys]
    finally:
        pickled.unpersist()
