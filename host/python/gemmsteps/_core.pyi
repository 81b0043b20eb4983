from collections.abc import Callable
from typing import Any, TypeVar

from . import Step
from ._framework import Framework
from ._overrides import Override

_Array = TypeVar("_Array")

def gemm(
    framework: Framework,
    a: _Array,
    b: _Array,
    c: _Array | None,
    bias: _Array | None,
    alpha: float,
    beta: float,
    activation: str | None,
    out: _Array | None,
    step: str,
    precision: str | None,
    a_scales: _Array | None,
    b_scales: _Array | None,
    out_dtype: object,
    /,
) -> _Array: ...
def check_activation(activation: str, columns: int, /) -> None: ...
def serve(override: Override, /, *tensors: _Array, **options: object) -> _Array: ...
def empty_on_current_device(
    empty_strided: Callable[..., Any], current_device: Callable[[], int], like: _Array, shape: tuple[int, ...], /
) -> _Array: ...
def steps() -> list[Step]: ...
