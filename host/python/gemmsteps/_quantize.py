"""From floats to 8-bit values and their scales."""

from typing import Any, Literal

BLOCK = 128


def quantize(
    x: Any, dtype: Any, scales: Literal["tensor", "row", "block"] = "tensor", *, operand: Literal["a", "b"] = "a"
) -> tuple[Any, Any]:
    """Returns a PyTorch matrix, or a batch of them, as values of `dtype` and the float32 scales that gemm takes.

    `dtype` is torch.int8, torch.float8_e4m3fn or torch.float8_e5m2. Each scale maps the largest magnitude that shares
    it to the dtype's largest value. For operand "b", "row" gives a scale to each column, and "block" one to each square
    of 128. The values lie in the layout that the kernels read without a copy.
    """
    import torch

    largest = {torch.int8: 127, torch.float8_e4m3fn: 448, torch.float8_e5m2: 57344}.get(dtype)
    if not isinstance(x, torch.Tensor) or not x.is_floating_point() or x.ndim < 2 or x.numel() == 0:
        raise TypeError("x must be a torch.Tensor of floats that has two dimensions or more, and is not empty")
    if largest is None:
        raise TypeError(f"dtype is {dtype}; it must be torch.int8, torch.float8_e4m3fn or torch.float8_e5m2")
    if scales not in ("tensor", "row", "block") or operand not in ("a", "b"):
        raise ValueError('scales must be "tensor", "row" or "block", and operand "a" or "b"')
    if scales == "block" and dtype == torch.int8:
        raise ValueError('int8 has no scales in blocks; use "row"')

    values = (x if operand == "a" else x.mT).detach().float().contiguous()  # with k along the rows
    rows, k = values.shape[-2:]
    down, across = {"tensor": (rows, k), "row": (1, k), "block": (1 if operand == "a" else BLOCK, BLOCK)}[scales]
    padded = torch.nn.functional.pad(values, (0, -k % across, 0, -rows % down))
    blocks = padded.unflatten(-1, (-1, across)).unflatten(-3, (-1, down))
    factors = (blocks.abs().amax((-3, -1), keepdim=True) / largest).clamp(min=torch.finfo(torch.float32).tiny)
    values = (blocks / factors).flatten(-2).flatten(-3, -2)[..., :rows, :k].clamp(-largest, largest)
    values = (values.round() if dtype == torch.int8 else values).to(dtype).contiguous()
    factors = factors.squeeze(-1).squeeze(-2)
    return (values, factors) if operand == "a" else (values.mT, factors.mT)
