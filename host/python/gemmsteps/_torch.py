"""PyTorch tensors."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.autograd.graph import increment_version
from torch.utils.dlpack import to_dlpack

from . import _core
from ._framework import Framework
from ._gradients import ACTIVATIONS, NO_GRADIENT_FOR_8_BITS, NO_GRADIENT_FOR_OUT, input_gradients, save_inputs

TORCH = Framework(
    array_type=Tensor,
    exchange_api=getattr(Tensor, "__dlpack_c_exchange_api__", None),  # since PyTorch 2.11
    to_dlpack=to_dlpack,
    current_stream=lambda device: torch.cuda.current_stream(device).cuda_stream,
    empty=Tensor.new_empty,
    empty_as=lambda tensor, shape, dtype: tensor.new_empty(
        shape, dtype=getattr(torch, dtype) if isinstance(dtype, str) else dtype
    ),
    dense=lambda tensor, shape: tensor.expand(shape).clone(memory_format=torch.contiguous_format),
    widened=lambda tensor, shape: tensor.new_empty(shape, dtype=torch.promote_types(tensor.dtype, torch.float32)).copy_(
        tensor
    ),
    keeps_captured_memory=True,
)


def is_quantized(a: Tensor, a_scales: object, b_scales: object, out_dtype: object) -> bool:
    return a.element_size() == 1 or a_scales is not None or b_scales is not None or out_dtype is not None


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
    a_scales: Tensor | None = None,
    b_scales: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    recording = torch.is_grad_enabled()
    differentiate = forward_ad._current_level >= 0  # a tangent leaves no mark on its tensor
    for tensor in (a, b, c, bias, out, a_scales, b_scales):
        if tensor is not None and isinstance(tensor, Tensor):
            if tensor.is_neg():  # DLPack would lose the sign
                raise ValueError("a tensor is a lazily negated view; call its resolve_neg() first")
            differentiate = differentiate or (recording and tensor.requires_grad)
    if differentiate:
        if is_quantized(a, a_scales, b_scales, out_dtype):
            raise RuntimeError(NO_GRADIENT_FOR_8_BITS)
        if out is not None:
            raise RuntimeError(NO_GRADIENT_FOR_OUT)
        product = Product.apply(a, b, c, bias, alpha, beta, step, precision)
        if activation is None:
            return product
        _core.check_activation(activation, b.shape[-1] if b.ndim > 1 else 1)
        return ACTIVATIONS[activation](product)
    result = _core.gemm(
        TORCH, a, b, c, bias, alpha, beta, activation, out, step, precision, a_scales, b_scales, out_dtype
    )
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
        result = _core.gemm(TORCH, a, b, c, bias, alpha, beta, None, None, step, precision, None, None, None)
        save_inputs(ctx, a, b, c, bias, float(alpha), float(beta), precision)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *input_gradients(ctx, gradients[0], multiply), *[None] * 4
