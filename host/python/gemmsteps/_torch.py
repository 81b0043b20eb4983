"""PyTorch tensors."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.autograd.graph import increment_version
from torch.utils.dlpack import to_dlpack

from . import _core
from ._framework import Framework
from ._gradients import ACTIVATIONS, NO_GRADIENT_FOR_OUT, input_gradients, save_inputs

TORCH = Framework(
    array_type=Tensor,
    exchange_api=getattr(Tensor, "__dlpack_c_exchange_api__", None),  # since PyTorch 2.11
    to_dlpack=to_dlpack,
    current_stream=lambda device: torch.cuda.current_stream(device).cuda_stream,
    empty=Tensor.new_empty,
    dense=lambda tensor, shape: tensor.expand(shape).clone(memory_format=torch.contiguous_format),
    widened=lambda tensor, shape: tensor.new_empty(shape, dtype=torch.promote_types(tensor.dtype, torch.float32)).copy_(
        tensor
    ),
    keeps_captured_memory=True,
)


def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    bias: Tensor | None,
    alpha: float,
    beta: float,
    activation: str | None,
    out: Tensor | None,
    step: str,
    precision: str | None,
) -> Tensor:
    recording = torch.is_grad_enabled()
    differentiate = forward_ad._current_level >= 0  # a tangent leaves no mark on its tensor
    for tensor in (a, b, c, bias, out):
        if tensor is not None and isinstance(tensor, Tensor):
            if tensor.is_neg():  # DLPack would lose the sign
                raise ValueError("a tensor is a lazily negated view; call its resolve_neg() first")
            differentiate = differentiate or (recording and tensor.requires_grad)
    if differentiate:
        if out is not None:
            raise RuntimeError(NO_GRADIENT_FOR_OUT)
        product = Product.apply(a, b, c, bias, alpha, beta, step, precision)
        if activation is None:
            return product
        _core.check_activation(activation, b.shape[-1] if b.ndim > 1 else 1)
        return ACTIVATIONS[activation](product)
    result = _core.gemm(TORCH, a, b, c, bias, alpha, beta, activation, out, step, precision)
    if out is not None:
        increment_version(out)  # so that autograd notices if it had saved the old values
    return result


def multiply(a: Tensor, b: Tensor, alpha: float, precision: str | None) -> Tensor:
    return gemm(a, b, None, None, alpha, 0.0, None, None, "auto", precision)


class Product(torch.autograd.Function):
    """Reverse mode, to any order. PyTorch refuses forward mode and torch.func, for which there are no rules here."""

    @staticmethod
    def forward(
        ctx: Any,
        a: Tensor,
        b: Tensor,
        c: Tensor | None,
        bias: Tensor | None,
        alpha: float,
        beta: float,
        step: str,
        precision: str | None,
    ) -> Tensor:
        result = _core.gemm(TORCH, a, b, c, bias, alpha, beta, None, None, step, precision)
        save_inputs(ctx, a, b, c, bias, float(alpha), float(beta), precision)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *input_gradients(ctx, gradients[0], multiply), *[None] * 4
