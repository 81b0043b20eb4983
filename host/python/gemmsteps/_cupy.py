"""CuPy arrays. Their device is the current one while these functions run."""

from functools import partial

import cupy

from . import _core
from ._framework import Framework


def widened(array: cupy.ndarray, shape: tuple[int, ...]) -> cupy.ndarray:
    copy = cupy.empty(shape, "float64" if array.itemsize == 8 else "float32")
    copy[...] = array
    return copy


gemm = partial(
    _core.gemm,
    Framework(
        array_type=cupy.ndarray,
        exchange_api=None,
        to_dlpack=lambda array: array.__dlpack__(stream=-1),
        current_stream=lambda _: cupy.cuda.get_current_stream().ptr,
        empty=lambda like, shape: cupy.empty(shape, like.dtype),
        empty_as=lambda _, shape, dtype: cupy.empty(shape, dtype),
        dense=lambda array, shape: cupy.broadcast_to(array, shape).copy(order="C"),
        widened=widened,
        keeps_captured_memory=False,
    ),
)
