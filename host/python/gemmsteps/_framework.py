from collections.abc import Callable
from typing import Any, NamedTuple


class Framework(NamedTuple):
    """What the compiled module needs from an array library. It reads these by position."""

    array_type: type
    exchange_api: object  # DLPack's C exchange API, which makes the next two unnecessary; or None
    to_dlpack: Callable[[Any], object]  # without waiting for any stream
    current_stream: Callable[[int], int]  # of a device
    empty: Callable[[Any, tuple[int, ...]], Any]  # a contiguous array of this one's dtype and device
    empty_as: Callable[[Any, tuple[int, ...], Any], Any]  # the same, of another dtype or the name of one
    dense: Callable[[Any, tuple[int, ...]], Any]  # a contiguous copy, broadcast to the shape
    widened: Callable[[Any, tuple[int, ...]], Any]  # the same, in float32 if the dtype is narrower
    keeps_captured_memory: bool  # what is allocated during a graph capture stays reserved for that graph
