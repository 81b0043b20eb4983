"""`gemm` as the PyTorch operator gemmsteps::gemm, which is how a compiled graph holds it."""

from typing import Any

import torch
from torch import Tensor

from . import _core
from ._gradients import ACTIVATIONS, NO_GRADIENT_FOR_8_BITS, NO_GRADIENT_FOR_OUT, input_gradients, save_inputs
from ._torch import TORCH, is_quantized

NAME = "gemmsteps::gemm"
SCALED_NAME = "gemmsteps::scaled_gemm"  # for 8-bit inputs, and without a gradient
ARGUMENTS = (
    "Tensor a, Tensor b, Tensor? c, Tensor? bias, float alpha, float beta, str? activation, ScalarType? dtype,"
    " str step, str? precision"
)


def result_shape(a: Tensor, b: Tensor, activation: str | None) -> tuple[int, ...]:
    """Arguments that do not fit are refused when the graph runs."""
    columns = (b.shape[-1] // 2 if activation == "swiglu" else b.shape[-1],) if b.ndim > 1 else ()
    return *torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *columns


def compute(
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    bias: Tensor | None,
    alpha: float,
    beta: float,
    activation: str | None,
    dtype: torch.dtype | None,
    step: str,
    precision: str | None,
) -> Tensor:
    out = None if dtype is None else a.new_empty(result_shape(a, b, activation), dtype=dtype)
    return _core.gemm(TORCH, a, b, c, bias, alpha, beta, activation, out, step, precision, None, None, None)


def describe(*inputs: Any) -> Tensor:
    a, b, c, *_, activation, dtype, _, _ = inputs
    return (a if c is None else c).new_empty(result_shape(a, b, activation), dtype=dtype)


def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, c, bias, alpha, beta, activation, _, _, precision = inputs
    if activation is not None:
        raise RuntimeError("this graph was traced without gradients, so its activation is fused; trace it with them")
    save_inputs(ctx, a, b, c, bias, alpha, beta, precision)


def multiply(a: Tensor, b: Tensor, alpha: float, precision: str | None) -> Tensor:
    return torch.ops.gemmsteps.gemm(a, b, None, None, alpha, 0.0, None, None, "auto", precision)


def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return *input_gradients(ctx, gradient, multiply), *[None] * 6


torch.library.define(NAME, f"({ARGUMENTS}) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,))
torch.library.impl(NAME, "CompositeExplicitAutograd", compute)
torch.library.register_fake(NAME, describe)
torch.library.register_autograd(NAME, backward, setup_context=setup_context)


def compute_scaled(*inputs: Any) -> Tensor:
    a, b, c, bias, alpha, beta, activation, dtype, step, precision, a_scales, b_scales = inputs
    return _core.gemm(TORCH, a, b, c, bias, alpha, beta, activation, None, step, precision, a_scales, b_scales, dtype)


def describe_scaled(*inputs: Any) -> Tensor:
    a, b, c, bias, alpha, _, activation, dtype, _, _, a_scales, b_scales = inputs
    if dtype is None and c is None:
        is_bare = all(x is None for x in (bias, a_scales, b_scales)) and alpha == 1 and activation in (None, "none")
        dtype = torch.int32 if is_bare and a.dtype == torch.int8 else torch.float32
    return (a if c is None else c).new_empty(result_shape(a, b, activation), dtype=dtype)


torch.library.define(
    SCALED_NAME, f"({ARGUMENTS}, Tensor? a_scales, Tensor? b_scales) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,)
)
torch.library.impl(SCALED_NAME, "CompositeExplicitAutograd", compute_scaled)
torch.library.register_fake(SCALED_NAME, describe_scaled)


def traced_gemm(
    a: Tensor,
    b: Any,
    c: Any,
    bias: Any,
    alpha: float,
    beta: float,
    activation: str | None,
    out: Any,
    step: str,
    precision: str | None,
    a_scales: Any,
    b_scales: Any,
    out_dtype: Any,
) -> Any:
    tensors = (a, b, c, bias, out, a_scales, b_scales)
    recording = torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)
    quantized = is_quantized(a, a_scales, b_scales, out_dtype)
    if recording and quantized:
        raise RuntimeError(NO_GRADIENT_FOR_8_BITS)
    if recording and out is not None:
        raise RuntimeError(NO_GRADIENT_FOR_OUT)
    # A wrong activation goes to the operator in any case, which says what is wrong.
    is_known = activation in ACTIVATIONS and (activation != "swiglu" or (b.ndim > 1 and b.shape[-1] % 2 == 0))
    if recording and activation is not None and is_known:
        product = torch.ops.gemmsteps.gemm(a, b, c, bias, alpha, beta, None, None, step, precision)
        return ACTIVATIONS[activation](product)
    if out is not None and out_dtype is not None:
        raise ValueError("out_dtype is for int8 and float8 inputs, in place of out")
    inputs = (a, b, c, bias, alpha, beta, activation, out_dtype if out is None else out.dtype, step, precision)
    operators = torch.ops.gemmsteps
    result = operators.scaled_gemm(*inputs, a_scales, b_scales) if quantized else operators.gemm(*inputs)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}; the result's is {tuple(result.shape)}")
    return out.copy_(result)
