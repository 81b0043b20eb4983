"""GPU matrix multiplication, one optimisation at a time, for PyTorch and CuPy arrays."""

import sys
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any, Literal, TypedDict, TypeVar

from . import _core
from ._quantize import quantize
from ._summary import Summary, summary
from ._switch import disable, enable, enabled

__all__ = [
    "Activation",
    "Precision",
    "Step",
    "Summary",
    "disable",
    "enable",
    "enabled",
    "gemm",
    "quantize",
    "steps",
    "summary",
]

Precision = Literal["f64", "f32", "f32_fast", "tf32", "f16", "bf16", "int8", "fp8"]
Activation = Literal["none", "relu", "gelu", "gelu_tanh", "silu", "swiglu"]
_Array = TypeVar("_Array")


class Step(TypedDict):
    name: str
    op: Literal["gemm", "gemv"]  # a gemv step needs a vector on one side
    idea: str
    precisions: list[Precision]
    available: bool  # on the current GPU, in at least one precision
    available_precisions: list[Precision]
    reason: str  # why the other precisions are not available
    detour: bool  # shown for what it teaches, and not expected to beat the step before


def steps() -> list[Step]:
    """The matrix ladder in order, then "auto", then the matrix-vector ladder."""
    return _core.steps()


def gemm(
    a: _Array,
    b: _Array,
    c: _Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float | None = None,
    bias: _Array | None = None,
    activation: Activation | None = None,
    out: _Array | None = None,
    step: str = "auto",
    precision: Precision | None = None,
    a_scales: _Array | None = None,
    b_scales: _Array | None = None,
    out_dtype: Any = None,
) -> _Array:
    """Returns activation(alpha * (a @ b) + bias + beta * c), computed on the arrays' GPU and the current stream.

    Shapes follow the rules of `a @ b`, and c broadcasts to the product. beta is 1 unless it is given. c is read only
    if beta is not 0, and written only if it is also `out`. A bias of shape (n,) is added to every row, and one of shape
    (m, 1) to every column. "swiglu" takes the left half of the columns as gates and the right half as values, so its
    result is half as wide. With 16-bit inputs, a float32 `out` or `c` gives a float32 result. `step` is a name from
    steps(). `precision` is the full precision of the dtype, unless float32 arrays ask for "f32_fast" or "tf32".

    int8 and float8 inputs may have float32 scales, such as quantize() makes. Their result has the dtype of `out`,
    `out_dtype` or `c`. Without those it is int32 for a bare product of int8, and else float32.
    """
    if beta is None:
        beta = 0.0 if c is None else 1.0
    result: _Array
    if _is_being_traced(a):
        from ._operator import traced_gemm  # torch.compile follows an import statement, but not import_module

        result = traced_gemm(
            a, b, c, bias, alpha, beta, activation, out, step, precision, a_scales, b_scales, out_dtype
        )
    else:
        kind: type = type(a)
        result = _gemm_for(kind)(
            a, b, c, bias, alpha, beta, activation, out, step, precision, a_scales, b_scales, out_dtype
        )
    return result


def _is_being_traced(array: object) -> bool:
    # Not by way of sys.modules: torch.compile would walk through all of it, and fail if anything is imported meanwhile.
    if not hasattr(type(array), "__torch_function__"):
        return False
    import torch

    has_operators = hasattr(torch.library, "register_fake")  # since PyTorch 2.4
    return bool(has_operators and torch.compiler.is_compiling() and isinstance(array, torch.Tensor))


@lru_cache
def _gemm_for(kind: type) -> Callable[..., Any]:
    for framework, array in (("torch", "Tensor"), ("cupy", "ndarray")):
        if framework in sys.modules and issubclass(kind, getattr(sys.modules[framework], array)):
            function: Callable[..., Any] = import_module(f"._{framework}", __name__).gemm
            return function
    raise TypeError(
        f"a is a {kind.__module__}.{kind.__name__}; it must be a torch.Tensor or a cupy.ndarray, on the GPU and not in"
        " host memory"
    )
