"""Single bf16 layers, x · Wᵀ with a fused epilogue, against PyTorch's best."""

import csv
import math
from collections.abc import Callable, Iterator
from typing import Any

import gemmsteps
import torch
from torch import Tensor
from torch.nn import functional

from results import ROOT
from torch_timing import Callers, call_microseconds, host_microseconds

Shape = tuple[int, int, int]
Row = dict[str, Any]

MLP_SHAPES = [(8192, 3072, 768), (12288, 4096, 1024), (2048, 9728, 896), (128, 3072, 768)]
REPLAY_SECONDS = 2e-3
FLOPS, BYTES_PER_SECOND = 600e12, 2.5e12  # only to choose how many calls fill a replay


def model_shapes() -> list[Shape]:
    """The forward products of the suite of models."""
    with (ROOT / "bench/suites/models.csv").open() as file:
        return [(int(row["m"]), int(row["n"]), int(row["k"])) for row in csv.DictReader(file) if row["trans_b"] == "1"]


def operands(m: int, n: int, k: int) -> tuple[Tensor, ...]:
    def normal(deviation: float, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=torch.bfloat16, device="cuda").normal_(std=deviation)

    return normal(1, m, k), normal(k**-0.5, n, k), normal(1, n)


def plain(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return gemmsteps.gemm(x, weight.T)


def swiglu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    gates, values = functional.linear(x, weight).chunk(2, dim=-1)
    return functional.silu(gates) * values


def comparisons() -> dict[str, tuple[list[Shape], Callable[..., Tensor], Callable[..., Tensor]]]:
    """For each epilogue: its shapes, our call and PyTorch's."""
    return {
        "bias": (
            [*model_shapes(), (8192, 2304, 768), *MLP_SHAPES],
            lambda x, weight, bias: gemmsteps.gemm(x, weight.T, bias=bias),
            functional.linear,
        ),
        "bias_gelu": (
            MLP_SHAPES,
            lambda x, weight, bias: gemmsteps.gemm(x, weight.T, bias=bias, activation="gelu_tanh"),
            lambda x, weight, bias: torch._addmm_activation(bias, x, weight.T, use_gelu=True),  # cuBLASLt's, with tanh
        ),
        "swiglu": (
            MLP_SHAPES,
            lambda x, weight, _: gemmsteps.gemm(x, weight.T, activation="swiglu"),
            torch.compile(swiglu, dynamic=False, fullgraph=True),
        ),
    }


def time_layer(shape: Shape, callers: Callers) -> dict[str, float]:
    m, n, k = shape
    seconds = max(2 * m * n * k / FLOPS, 2 * (m * k + n * k + m * n) / BYTES_PER_SECOND)
    sets = [operands(m, n, k) for _ in range(min(32, math.ceil(REPLAY_SECONDS / seconds)))]
    results = {name: call(*sets[0]).float() for name, call in callers.items()}
    error = (results["gemmsteps"] - results["pytorch"]).norm() / results["pytorch"].norm()
    if not error < torch.finfo(torch.bfloat16).eps:
        raise ArithmeticError(f"gemmsteps and PyTorch differ by {error:.1e} at {shape}")
    return call_microseconds(callers, sets, replays=4)


def time_layers() -> Iterator[Row]:
    for epilogue, (shapes, ours, theirs) in comparisons().items():
        for shape in shapes:
            times = time_layer(shape, {"gemmsteps": ours, "pytorch": theirs, "plain": plain})
            yield {
                "epilogue": epilogue,
                "shape": "×".join(map(str, shape)),
                **{f"{name}_us": round(time, 2) for name, time in times.items()},
                "vs_pytorch": round(times["pytorch"] / times["gemmsteps"], 3),
                "vs_plain": round(times["plain"] / times["gemmsteps"], 3),
            }


def time_host() -> Iterator[Row]:
    """What a call costs the host, on a product so small that the GPU keeps up."""
    callers: Callers = {
        "mm": lambda x, weight, _: torch.mm(x, weight),
        "linear": functional.linear,
    }
    tensors = operands(64, 64, 64)
    theirs = host_microseconds(callers, tensors)
    with gemmsteps.enabled():
        ours = host_microseconds(callers, tensors)
    for name in callers:
        yield {"call": name, "gemmsteps_us": round(ours[name], 2), "pytorch_us": round(theirs[name], 2)}
