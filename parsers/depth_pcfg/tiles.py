"""The one product that the chart spends its time in, as vector instructions.

Its rows are some 16 numbers long. That is too short for numba's own vectoriser and for a call
to BLAS, so it is written in LLVM's vector types, which suit any CPU.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Singles = NDArray[np.float32]

TILE = 16
"""Both sides of a matrix must be multiples of this."""

_PARTIAL_SUMS = 4
"""With this many partial sums, no multiplication waits for the one before."""


def _add_product(typing_context: Any, out: Any, factor: Any, vector: Any, matrix: Any) -> Any:
    row = types.float32[::1]
    return types.void(row, types.float32, row, types.float32[:, ::1]), _emit


def _emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
    out, vector, matrix = (
        context.make_array(signature.args[at])(context, builder, values[at]) for at in (0, 2, 3)
    )
    rows, columns = cgutils.unpack_tuple(builder, matrix.shape)
    tile, index = ir.VectorType(ir.FloatType(), TILE), rows.type

    def tile_at(array: Any, offset: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [offset]), tile.as_pointer())

    def times(number: Any, row: Any) -> Any:
        alone = builder.insert_element(tile(None), number, ir.IntType(32)(0))
        repeated = builder.shuffle_vector(alone, alone, ir.VectorType(ir.IntType(32), TILE)(None))
        return builder.fmul(repeated, row, flags=["contract"])

    def plus(one: Any, other: Any) -> Any:
        return builder.fadd(one, other, flags=["contract"])

    with (
        cgutils.for_range_slice(builder, index(0), columns, index(TILE)) as (column, _),
        cgutils.for_range_slice(builder, index(0), rows, index(TILE)) as (first_row, _),
    ):
        terms = []
        for step in range(TILE):
            row = builder.add(first_row, index(step))
            entries = tile_at(matrix, builder.add(builder.mul(row, columns), column))
            weight = builder.load(builder.gep(vector.data, [row]))
            terms.append(times(weight, builder.load(entries, align=4)))
        # Each of the first few terms starts a sum, and the later ones join them in turn.
        sums = terms[:_PARTIAL_SUMS]
        for step in range(_PARTIAL_SUMS, TILE):
            sums[step % _PARTIAL_SUMS] = plus(sums[step % _PARTIAL_SUMS], terms[step])
        total = times(values[1], plus(plus(sums[0], sums[1]), plus(sums[2], sums[3])))
        target = tile_at(out, column)
        builder.store(plus(builder.load(target, align=4), total), target, align=4)


add_product = cast(Callable[[Singles, float, Singles, Singles], None], intrinsic(_add_product))
"""`add_product(out, factor, vector, matrix)` is `out += factor * vector @ matrix`."""
