"""The arrays of a frame, from the addresses that Python has put in the WORK record."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

BYTE, INT, TEXEL, SUM, FLOAT = map(np.dtype, ("u1", "i4", "u4", "u8", "f4"))


@intrinsic
def pointer(typing_context: Any, address: Any, dtype: Any) -> Any:
    """Returns the memory at an address, to be indexed as an array of `dtype` with no check of any kind."""
    array = numba.types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = context.make_array(array)(context, builder)
        size = context.get_constant(numba.intp, context.get_abi_sizeof(context.get_data_type(array.dtype)))
        data, length = builder.inttoptr(args[0], result.data.type), context.get_constant(numba.intp, 0)
        context.populate_array(result, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        return result._getvalue()  # noqa: SLF001 (numba's way to finish a struct)

    return array(address, dtype), build
