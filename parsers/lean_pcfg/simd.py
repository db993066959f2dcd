"""Vector instructions for the chart, and the matrix product that is made of them.

The chart's rows are a few dozen numbers long. That is too short for numba's own vectoriser and
for calls to BLAS. So compiled code gets a type of its own, a *tile* of 24 float32 numbers that
stays in registers. It is made of LLVM's vector types, which suit any CPU.

An array is addressed as if it were flat, and no index is checked.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from treebench.parsers.shared.compiled import inlined, inner

Singles = NDArray[np.float32]

_LANES, _VECTORS = 8, 3
TILE = _LANES * _VECTORS
"""Four tiles of sums, one of factors and one repeated number fill the 16 registers of AVX2."""

_VECTOR = ir.VectorType(ir.FloatType(), _LANES)
_VECTORS_OF_TILE = ir.ArrayType(_VECTOR, _VECTORS)


class _TileType(types.Type):
    def __init__(self) -> None:
        super().__init__("Tile")


@register_model(_TileType)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile_type: _TileType) -> None:
        super().__init__(manager, tile_type, _VECTORS_OF_TILE)  # type: ignore[no-untyped-call]


_TILE = _TileType()


def _instruction(typing_rule: Callable[..., Any]) -> Callable[..., Any]:
    """numba calls the rule with the types of the arguments, for a signature and a code writer."""
    return cast(Callable[..., Any], intrinsic(typing_rule))


def _joined(builder: Any, vectors: list[Any]) -> Any:
    tile = _VECTORS_OF_TILE(None)
    for place, vector in enumerate(vectors):
        tile = builder.insert_value(tile, vector, place)
    return tile


def _vectors(builder: Any, tile: Any) -> list[Any]:
    return [builder.extract_value(tile, place) for place in range(_VECTORS)]


def _addresses(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Where a tile's vectors lie, if the first two arguments are an array and an index."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    first = builder.bitcast(builder.gep(array.data, [values[1]]), _VECTOR.as_pointer())
    return [builder.gep(first, [ir.IntType(32)(place)]) for place in range(_VECTORS)]


@_instruction
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + TILE]`"""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature, values)
        return _joined(builder, [builder.load(each, align=4) for each in addresses])

    return _TILE(array, types.intp), write


@_instruction
def store(typing_context: Any, array: Any, index: Any, tile: Any) -> Any:
    """`array.flat[index : index + TILE] = tile`"""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        addresses = _addresses(context, builder, signature, values)
        for vector, address in zip(_vectors(builder, values[2]), addresses, strict=True):
            builder.store(vector, address, align=4)

    return types.void(array, types.intp, _TILE), write


@_instruction
def repeated(typing_context: Any, number: Any) -> Any:
    """A tile with this number in every place."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        alone = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), _LANES)(None)
        return _joined(builder, [builder.shuffle_vector(alone, alone, everywhere)] * _VECTORS)

    return _TILE(types.float32), write


def _elementwise(operation: str) -> Callable[..., Any]:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(*(_vectors(builder, tile) for tile in values), strict=True)
        # The flag lets a product and the sum that follows it become one instruction.
        results = [getattr(builder, operation)(*pair, flags=["contract"]) for pair in pairs]
        return _joined(builder, results)

    return _instruction(lambda typing_context, one, other: (_TILE(_TILE, _TILE), write))


plus, times = _elementwise("fadd"), _elementwise("fmul")


@_instruction
def total(typing_context: Any, tile: Any) -> Any:
    """The sum of a tile's numbers, added in the same order on every CPU."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second, third = _vectors(builder, values[0])
        sums = builder.fadd(builder.fadd(first, second), third)
        for distance in 4, 2, 1:
            partners = ir.VectorType(ir.IntType(32), _LANES)([n ^ distance for n in range(_LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_TILE), write


@_instruction
def binary_exponent(typing_context: Any, number: Any) -> Any:
    """⌊log₂ number⌋ of a positive float32, read from its bits."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(32))
        return builder.sub(builder.lshr(bits, bits.type(23)), bits.type(127))

    return types.int32(types.float32), write


@_instruction
def power_of_two(typing_context: Any, exponent: Any) -> Any:
    """2 ** exponent as a float32, for exponents from −126 to 127. For −127 it is zero."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        biased = builder.add(values[0], values[0].type(127))
        return builder.bitcast(builder.shl(biased, biased.type(23)), ir.FloatType())

    return types.float32(types.int32), write


@_instruction
def number_at(typing_context: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without numba's test for a negative index."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        return builder.load(builder.gep(array.data, [values[1]]))

    return array.dtype(array, types.intp), write


@inner
def set_product(out: Singles, a: Singles, b: Singles) -> None:
    """`out[:] = a @ b`. The rows of `b` are whole tiles."""
    _multiply(out, a, b, a.shape[1], 1, False)


@inner
def add_transposed_product(out: Singles, a: Singles, b: Singles) -> None:
    """`out += a.T @ b`. The rows of `b` are whole tiles."""
    _multiply(out, a, b, 1, a.shape[1], True)


@inlined
def _multiply(
    out: Singles, a: Singles, b: Singles, row_step: int, term_step: int, adds: bool
) -> None:
    rows, columns = out.shape
    for row0 in range(0, rows, 4):
        # Four rows at once, so that each tile of `b` is loaded once for four products. Past the
        # end, the last row is made again.
        row1, row2, row3 = min(row0 + 1, rows - 1), min(row0 + 2, rows - 1), min(row0 + 3, rows - 1)
        for column in range(0, columns, TILE):
            sum0 = sum1 = sum2 = sum3 = repeated(0)
            for term in range(len(b)):
                tile, at = load(b, term * columns + column), term * term_step
                sum0 = plus(sum0, times(repeated(number_at(a, at + row0 * row_step)), tile))
                sum1 = plus(sum1, times(repeated(number_at(a, at + row1 * row_step)), tile))
                sum2 = plus(sum2, times(repeated(number_at(a, at + row2 * row_step)), tile))
                sum3 = plus(sum3, times(repeated(number_at(a, at + row3 * row_step)), tile))
            if adds:
                sum0 = plus(sum0, load(out, row0 * columns + column))
                sum1 = plus(sum1, load(out, row1 * columns + column))
                sum2 = plus(sum2, load(out, row2 * columns + column))
                sum3 = plus(sum3, load(out, row3 * columns + column))
            store(out, row0 * columns + column, sum0)
            store(out, row1 * columns + column, sum1)
            store(out, row2 * columns + column, sum2)
            store(out, row3 * columns + column, sum3)
