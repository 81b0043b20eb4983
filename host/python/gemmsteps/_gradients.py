"""The derivatives of `gemm`, for PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

NO_GRADIENT_FOR_8_BITS = "a product of 8-bit inputs, or with scales, has no gradient; call it under torch.no_grad()"
NO_GRADIENT_FOR_OUT = "out= gives no gradient, but a tensor needs one; leave out= out, or use torch.no_grad()"


def swiglu(product: Tensor) -> Tensor:
    gates, values = product.unflatten(-1, (2, product.shape[-1] // 2)).unbind(-2)
    return functional.silu(gates) * values


# An activation's derivative needs its input, which a fused kernel never stores. Computing that again would cost more
# than fusion saves, so while gradients are recorded the activation is PyTorch's.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda product: product,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "swiglu": swiglu,
}


def batch_sum_as_depth(left: Tensor, right: Tensor, shape: torch.Size) -> tuple[Tensor, Tensor]:
    """Factors whose product is `left @ right` summed over the batch axes that `shape` lacks, or has once.

    Those axes join k, so the many products that would be added up never exist.
    """
    axes = max(left.ndim, right.ndim) - 2
    left, right = (tensor[(None,) * (axes + 2 - tensor.ndim)] for tensor in (left, right))
    wanted = (1,) * (axes + 2 - len(shape)) + tuple(shape)
    summed = [axis for axis in range(axes) if wanted[axis] == 1]
    kept = [axis for axis in range(axes) if wanted[axis] != 1]
    return (
        left.permute(*kept, axes, *summed, axes + 1).flatten(len(kept) + 1),
        right.permute(*kept, *summed, axes, axes + 1).flatten(len(kept), -2),
    )


def save_inputs(
    ctx: Any,
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    bias: Tensor | None,
    alpha: float,
    beta: float,
    precision: str | None,
) -> None:
    ctx.save_for_backward(a, b)
    ctx.settings = (alpha, beta, precision)
    ctx.addends = [None if addend is None else (addend.shape, addend.dtype) for addend in (c, bias)]


def input_gradients(
    ctx: Any, gradient: Tensor, multiply: Callable[[Tensor, Tensor, float, str | None], Tensor]
) -> tuple[Tensor | None, ...]:
    """Those of a, b, c and bias. `multiply` takes two factors, alpha and a precision, and has derivatives itself."""
    a, b = ctx.saved_tensors
    alpha, beta, precision = ctx.settings

    def product(left: Tensor, right: Tensor, shape: torch.Size) -> Tensor:
        # A float32 gradient of 16-bit inputs may be out of their range, so they are widened instead.
        left, right = left.to(gradient.dtype), right.to(gradient.dtype)
        same = precision if gradient.dtype == a.dtype else None
        return multiply(*batch_sum_as_depth(left, right, shape), alpha, same)

    def summed(scale: float, shape: torch.Size, dtype: torch.dtype) -> Tensor:
        added = gradient.ndim - len(shape)
        axes = [axis for axis in range(gradient.ndim) if axis < added or shape[axis - added] == 1]
        if not axes:
            return gradient if scale == 1 else scale * gradient
        wide = torch.promote_types(torch.promote_types(gradient.dtype, dtype), dtype if scale == 1 else torch.float32)
        total = gradient.sum(axes, dtype=wide).reshape(shape)
        return total if scale == 1 else scale * total

    # Vectors become matrices.
    left, right, grad = a, b, gradient
    if b.ndim == 1:
        right, grad = b.unsqueeze(-1), grad.unsqueeze(-1)
    if a.ndim == 1:
        left, grad = a.unsqueeze(0), grad.unsqueeze(-2)

    needs_a, needs_b, needs_c, needs_bias = ctx.needs_input_grad[:4]
    c, bias = ctx.addends
    return (
        product(grad, right.mT, left.shape).reshape(a.shape) if needs_a else None,
        product(left.mT, grad, right.shape).reshape(b.shape) if needs_b else None,
        summed(beta, *c) if needs_c else None,
        summed(1, *bias) if needs_bias else None,
    )
