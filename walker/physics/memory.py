"""Lets compiled code see blocks and rows at bare addresses."""

from typing import Any

from numba import from_dtype, types
from numba.extending import intrinsic

from walker.physics.state import BLOCK


@intrinsic  # type: ignore[untyped-decorator]
def block_at(typing: Any, address: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.gep(builder.bitcast(values[0], kind), [values[1]])

    return from_dtype(BLOCK)(address, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def rows_at(typing: Any, address: Any, count: Any, width: Any) -> Any:
    """Numba's own `carray` needs the reference counting that compiler.py turns off."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, size = context.make_array(signature.return_type)(context, builder), values[2].type(4)
        data, strides = builder.bitcast(values[0], rows.data.type), [builder.mul(values[2], size), size]
        context.populate_array(rows, data=data, shape=list(values[1:]), strides=strides, itemsize=size, meminfo=None)
        return rows._getvalue()

    return types.float32[:, ::1](address, types.intp, types.intp), emit
