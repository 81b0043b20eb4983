"""`gemm` as the PyTorch operator gemmsteps::gemm, which is how a compiled graph holds it."""

from typing import Any

import torch
from torch import Tensor

from . import _core
from ._gradients import ACTIVATIONS, NO_GRADIENT_FOR_OUT, input_gradients, save_inputs
from ._torch import TORCH

NAME = "gemmsteps::gemm"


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
    return _core.gemm(TORCH, a, b, c, bias, alpha, beta, activation, out, step, precision)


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


torch.library.define(
    NAME,
    "(Tensor a, Tensor b, Tensor? c, Tensor? bias, float alpha, float beta, str? activation, ScalarType? dtype,"
    " str step, str? precision) -> Tensor",
    tags=(torch.Tag.pt2_compliant_tag,),
)
torch.library.impl(NAME, "CompositeExplicitAutograd", compute)
torch.library.register_fake(NAME, describe)
torch.library.register_autograd(NAME, backward, setup_context=setup_context)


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
) -> Any:
    recording = torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in (a, b, c, bias, out))
    if recording and out is not None:
        raise RuntimeError(NO_GRADIENT_FOR_OUT)
    # A wrong activation goes to the operator in any case, which says what is wrong.
    is_known = activation in ACTIVATIONS and (activation != "swiglu" or (b.ndim > 1 and b.shape[-1] % 2 == 0))
    if recording and activation is not None and is_known:
        product = torch.ops.gemmsteps.gemm(a, b, c, bias, alpha, beta, None, None, step, precision)
        return ACTIVATIONS[activation](product)
    dtype = None if out is None else out.dtype
    result = torch.ops.gemmsteps.gemm(a, b, c, bias, alpha, beta, activation, dtype, step, precision)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}; the result's is {tuple(result.shape)}")
    return out.copy_(result)
