"""Runs a small transformer as it is and under gemmsteps.enabled(), and compares outputs and time."""

import copy
import sys
from contextlib import nullcontext

import gemmsteps
import torch
from torch import Tensor, nn

WIDTH, HEADS, LAYERS = 1024, 16, 4
SEQUENCES, TOKENS = 8, 512


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH, bias=False))
        self.project = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH, bias=False), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.project(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


def milliseconds(model: nn.Module, x: Tensor, calls: int = 10) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(calls):
        model(x)
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / calls


def main() -> None:
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = nn.Sequential(*(Block() for _ in range(LAYERS)))
        tokens = torch.randn(SEQUENCES, TOKENS, WIDTH)
    exact = copy.deepcopy(model).double()(tokens.double())

    print(f"{'':<28}{'ms':>8}{'error':>10}")
    for dtype in (torch.float32, torch.bfloat16):
        x, version = tokens.to(dtype), copy.deepcopy(model).to(dtype)
        errors = {}
        for name, context in (("PyTorch", nullcontext()), ("gemmsteps", gemmsteps.enabled())):
            with context:
                errors[name] = (version(x) - exact).norm() / exact.norm()  # and a warm-up
                print(f"{name:<12}{dtype!s:<16}{milliseconds(version, x):>8.2f}{errors[name]:>10.1e}")
        if not errors["gemmsteps"] <= 2 * errors["PyTorch"]:
            sys.exit("the outputs differ by more than rounding explains")
    print(gemmsteps.summary())


if __name__ == "__main__":
    with torch.no_grad():
        main()
