"""The processor instructions that Numba has no Python for. LLVM maps each to what the machine has."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from spark_nb.core.kernels import LANES

_I8, _I32, _I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
Typed = tuple[Any, Callable[..., Any]]  # the signature, and the function that emits the code


def _pointer(context: Any, builder: Any, array_type: Any, args: Any, item: Any, span: int) -> Any:
    """The address of `array[at]`, as that of an `item` which spans `span` of the array's own."""
    array, at = args
    view = context.make_array(array_type)(context, builder, array)
    if span and context.enable_boundscheck:
        for index in (at, builder.add(at, _I64(span - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    return builder.bitcast(builder.gep(view.data, [at]), item.as_pointer())


def _repeat(builder: Any, value: Any, count: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, count)(None))


@intrinsic
def load_word(typing: Any, data: Any, at: Any) -> Typed:
    """The eight bytes from `data[at]` on, as a little-endian integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, data, args, _I64, 8), align=1)

    return types.int64(data, types.int64), emit


@intrinsic
def store_word(typing: Any, data: Any, at: Any, word: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, data, args[:2], _I64, 8), align=1)

    return types.void(data, types.int64, types.int64), emit


@intrinsic
def bytes_between(typing: Any, data: Any, at: Any, low: Any, high: Any) -> Typed:
    """A mask whose bit i says whether low <= data[at + i] <= high."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(_pointer(context, builder, data, args[:2], ir.VectorType(_I8, 64), 64), align=1)
        above, width = builder.sub(block, _repeat(builder, args[2], 64)), builder.sub(args[3], args[2])
        return builder.bitcast(builder.icmp_unsigned("<=", above, _repeat(builder, width, 64)), _I64)

    return types.int64(data, types.int64, types.uint8, types.uint8), emit


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Typed:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(*args, cgutils.false_bit)


@intrinsic
def count_ones(typing: Any, word: Any) -> Typed:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(*args)


@intrinsic
def address_of(typing: Any, array: Any, at: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(_pointer(context, builder, array, args, _I8, 0), _I64)

    return types.int64(array, types.int64), emit


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Typed:
    """Start to fetch `array[at]` into the cache. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _pointer(context, builder, array, args, _I8, 0)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])  # for reading, into every level, as data

    return types.void(array, types.int64), emit


@intrinsic
def add_lanes(typing: Any, total: Any, k: Any, values: Any, starts: Any, factors: Any) -> Typed:
    """total[k : k + LANES] += Σ factor * values[start + k : start + k + LANES], for tuples of starts and factors."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector, products = ir.VectorType(ir.DoubleType(), LANES), []
        for start, factor in zip(*(cgutils.unpack_tuple(builder, items) for items in args[3:]), strict=True):
            source = _pointer(context, builder, values, (args[2], builder.add(start, args[1])), vector, LANES)
            products.append(builder.fmul(builder.load(source, align=8), _repeat(builder, factor, LANES)))
        target = _pointer(context, builder, total, args[:2], vector, LANES)
        builder.store(reduce(builder.fadd, [*products, builder.load(target, align=8)]), target, align=8)

    tuples = (types.UniTuple(item, len(starts)) for item in (types.int64, types.float64))
    return types.void(total, types.int64, values, *tuples), emit


@intrinsic
def clear_lanes(typing: Any, total: Any, k: Any) -> Typed:
    """total[k : k + LANES] = 0, in one store that the next addition can read at once."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        builder.store(vector(None), _pointer(context, builder, total, args, vector, LANES), align=8)

    return types.void(total, types.int64), emit
