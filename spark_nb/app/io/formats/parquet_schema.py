"""One schema for Parquet files that Spark cannot merge, worked out from their footers."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import types as T

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_EXACT_IN_A_DOUBLE = 2**53
_DIGITS: dict[T.DataType, int] = {T.ByteType(): 3, T.ShortType(): 5, T.IntegerType(): 10, T.LongType(): 19}
_PLAIN: dict[str, T.DataType] = {
    "BOOLEAN": T.BooleanType(), "INT32": T.IntegerType(), "INT64": T.LongType(), "INT96": T.TimestampType(),
    "FLOAT": T.FloatType(), "DOUBLE": T.DoubleType(), "BYTE_ARRAY": T.BinaryType(),
    "FIXED_LEN_BYTE_ARRAY": T.BinaryType(), "BSON": T.BinaryType(), "STRING": T.StringType(), "ENUM": T.StringType(),
    "JSON": T.StringType(), "DATE": T.DateType(), "Null": T.IntegerType(),
}  # fmt: skip


class Leaf(NamedTuple):
    dtype: T.DataType | None  # as Spark reads it, or None if Spark cannot
    shown: str
    empty: bool = False  # whether it has no value in this file, so that its type is only the writer's guess
    huge: bool = False  # whether a double might not hold its integers
    nanos: bool = False  # whether it is a timestamp that Spark can read only as a count of nanoseconds


class Branch(NamedTuple):
    shown: str  # struct, array or map
    children: tuple[tuple[str, "Leaf | Branch"], ...]
    empty: bool = False


Node = Leaf | Branch
_VECTOR = Leaf(VectorUDT.sqlType(), "vector")  # a node must be hashable, which VectorUDT is not


def read_footer(file: BinaryIO) -> Branch:
    parquet = pq.ParquetFile(file)
    leaves = (_leaf(parquet.metadata, index) for index in range(len(parquet.schema)))
    stored = json.loads((parquet.metadata.metadata or {}).get(_SPARK_SCHEMA, "{}")).get("fields", [])
    vectors = {field["name"] for field in stored if field["type"] == VectorUDT().jsonValue()}
    columns = []
    for field in parquet.schema_arrow:
        node = _node(field.type, leaves)
        if field.name in vectors:
            node = _VECTOR
        elif isinstance(node, Leaf) and node.nanos:
            node = node._replace(dtype=T.TimestampType() if field.type.tz else T.TimestampNTZType())
        columns.append((field.name, node))
    return Branch("struct", tuple(columns))


def _node(dtype: pa.DataType, leaves: Iterator[Leaf]) -> Node:
    dtype = getattr(dtype, "storage_type", dtype)
    if pa.types.is_struct(dtype):
        shown, fields = "struct", list(dtype)
    elif pa.types.is_map(dtype):
        shown, fields = "map", [dtype.key_field.with_name("key"), dtype.item_field.with_name("value")]
    elif pa.types.is_nested(dtype):
        shown, fields = "array", [dtype.value_field.with_name("element")]
    else:
        return next(leaves)
    return Branch(shown, tuple((field.name, _node(field.type, leaves)) for field in fields))


def _leaf(metadata: Any, index: int) -> Leaf:
    column = metadata.schema.column(index)
    facts = json.loads(column.logical_type.to_json())
    name = {"None": column.physical_type, "Null": "Null"}.get(facts["Type"], facts["Type"].upper())
    dtype, nanos = _PLAIN.get(name), name == "TIMESTAMP" and facts["timeUnit"] == "nanoseconds"
    if name == "INT":
        wider = [*_DIGITS, T.DecimalType(20)]
        dtype = wider[(8, 16, 32, 64).index(facts["bitWidth"]) + (not facts["isSigned"])]
    elif name == "DECIMAL" and facts["precision"] <= 38:
        dtype = T.DecimalType(facts["precision"], facts["scale"])
    elif name == "TIMESTAMP":
        dtype = T.LongType() if nanos else T.TimestampType() if facts["isAdjustedToUTC"] else T.TimestampNTZType()

    def statistics() -> Iterator[Any]:
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return (group.column(index).statistics for group in groups if group.num_rows)

    empty = name == "Null" or all(s is not None and s.has_null_count and not s.num_values for s in statistics())
    huge = dtype == T.LongType() and not nanos and not all(map(_fits_a_double, statistics()))
    return Leaf(dtype, "timestamp" if nanos else dtype.simpleString() if dtype else name, empty, huge, nanos)


def _fits_a_double(statistics: Any) -> bool:
    if statistics is None or not statistics.has_min_max:
        return statistics is not None and not statistics.num_values
    return max(-statistics.min_raw, statistics.max_raw) <= _EXACT_IN_A_DOUBLE


def merge_types(nodes: Mapping[Node, str], path: tuple[str, ...], faults: dict[tuple[str, ...], str]) -> Any:
    """The type that holds a column of every file. `nodes` has each of its forms, with a file that has that form.

    Where there is no such type, the result is None and `faults` gets the cause. A struct just goes without that field.
    """
    filled = {node: file for node, file in nodes.items() if not node.empty}
    (first, first_file), *_ = (filled or nodes).items()
    for node, file in (filled or {first: first_file}).items():
        if isinstance(node, Leaf) and node.dtype is None:
            faults[path] = f"column {'.'.join(path)!r} of {file} is {node.shown}, which Spark cannot read"
            return None
        for other, other_file in filled.items():
            if not _are_compatible(other, node):
                differing = f"{node.shown} in {file} and {other.shown} in {other_file}"
                faults[path] = f"column {'.'.join(path)!r} is {differing}"
                return None
    if first == _VECTOR:
        return VectorUDT()
    if isinstance(first, Leaf):
        return _widest([node for node in filled or [first] if isinstance(node, Leaf)])
    children: dict[str, tuple[str, dict[Node, str]]] = {}
    for node, file in filled.items():
        for name, child in getattr(node, "children", ()):
            children.setdefault(name.casefold(), (name, {}))[1].setdefault(child, file)
    inner: dict[tuple[str, ...], str] = {}
    merged = {name: merge_types(forms, (*path, name), inner) for name, forms in children.values()}
    if first.shown == "struct":
        faults |= inner
        fields = [T.StructField(name, dtype) for name, dtype in merged.items() if dtype is not None]
        return T.StructType(fields) if fields else None
    if inner:
        faults[path] = next(iter(inner.values()))
        return None
    return (T.MapType if first.shown == "map" else T.ArrayType)(*merged.values())


def _are_compatible(one: Node, other: Node) -> bool:
    if isinstance(one, Leaf) and isinstance(other, Leaf):
        return None in (one.dtype, other.dtype) or _widest([one, other]) is not None
    return one.shown == other.shown


def _widest(leaves: list[Leaf]) -> T.DataType | None:
    """The type that holds all their values exactly."""
    types = {leaf.dtype for leaf in leaves if leaf.dtype is not None}
    if len(types) == 1:
        return types.pop()
    if types == {T.StringType(), T.BinaryType()}:
        return T.StringType()
    if types <= _DIGITS.keys():
        return max(types, key=_DIGITS.__getitem__)
    if types <= {*_DIGITS, T.FloatType(), T.DoubleType()}:
        return None if any(leaf.huge for leaf in leaves) else T.DoubleType()
    decimals = [T.DecimalType(_DIGITS[dtype]) if dtype in _DIGITS else dtype for dtype in types]
    sizes = [(dtype.precision - dtype.scale, dtype.scale) for dtype in decimals if isinstance(dtype, T.DecimalType)]
    if len(sizes) < len(types):
        return None
    whole, scale = map(max, zip(*sizes, strict=True))
    return T.DecimalType(whole + scale, scale) if whole + scale <= 38 else None


def stored_type(node: Node, merged: Any) -> T.DataType:
    """What to read from a file, so that a cast gives the merged type. A cast matches struct fields by position."""
    if node == _VECTOR:
        return merged
    if isinstance(node, Leaf):
        return T.LongType() if node.nanos else node.dtype or merged
    children = {name.casefold(): child for name, child in node.children}
    if isinstance(merged, T.ArrayType):
        return T.ArrayType(stored_type(children["element"], merged.elementType))
    if isinstance(merged, T.MapType):
        return T.MapType(stored_type(children["key"], merged.keyType), stored_type(children["value"], merged.valueType))
    fields = []
    for field in merged:
        if (child := children.get(field.name.casefold())) is None:
            fields.append(field)
        elif _is_blank(child, field.dataType):  # a field that the file lacks is read as null, whatever its type
            fields.append(T.StructField(f"{field.name} (not read)", field.dataType))
        else:
            fields.append(T.StructField(field.name, stored_type(child, field.dataType)))
    return T.StructType(fields)


def _is_blank(node: Node, merged: T.DataType) -> bool:
    """Whether it has no values, and Spark could not cast it either. Lists of nulls are cast, to keep their lengths."""
    if isinstance(node, Leaf):
        return node.empty and (node.dtype != merged or node.nanos)
    leaves = [child for _, child in node.children]
    if node.shown == "array" and isinstance(merged, T.ArrayType):
        castable = isinstance(merged.elementType, T.StringType | T.NumericType | T.BooleanType)
        return leaves[0].empty and not castable
    return False
