"""Takes the place of PyTorch's CUDA kernels for matrix products. Autograd, autocast and compilers work above them."""

import ctypes
import os
import warnings
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from . import _core
from ._framework import Framework
from ._summary import counts_of
from ._torch import TORCH

if torch.__version__ < (2, 11):
    raise RuntimeError(f"gemmsteps.enable() needs PyTorch 2.11 or newer; this is {torch.__version__}")

# `linear` and `matmul` call these. Compiled code calls the .out overloads.
OPERATORS = (
    *("mm", "mm.out", "addmm", "addmm.out", "addmm_", "_addmm_activation", "_addmm_activation.out"),
    *("bmm", "bmm.out", "baddbmm", "baddbmm.out", "baddbmm_"),
)


# PyTorch frees a kernel when it is removed, even if another thread has entered it and is waiting for the GIL.
RECENT_KERNELS: deque[object] = deque(maxlen=256 * len(OPERATORS))


class Override(NamedTuple):
    """What the compiled module needs to serve one operator. It reads these by position."""

    framework: Framework
    axes: int  # of each factor
    in_place: bool
    activates: bool
    allows_tf32: Callable[[], bool]
    counts: dict[str, int]  # of calls, under "gemmsteps" or the reason to leave them to PyTorch
    original: Callable[..., Any]


def tf32_setting() -> Callable[[], bool]:
    if os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":
        return lambda: False
    precision = torch._C._get_fp32_precision_getter
    # at::NoTF32Guard, by which torch.linalg keeps its own products exact, has no name in Python.
    library = ctypes.PyDLL(str(Path(torch.__file__).parent / "lib/libtorch_cpu.so"))
    is_guarded = getattr(library, "_ZN2at11NoTF32Guard19should_disable_tf32Ev", None)
    if is_guarded is None:
        return lambda: precision("cuda", "matmul") == "tf32"
    is_guarded.restype = ctypes.c_bool
    return lambda: precision("cuda", "matmul") == "tf32" and not is_guarded()


def install() -> torch.library.Library:
    # The allocator of compiled code costs a third of new_empty, which goes through the dispatcher again.
    empty = partial(
        _core.empty_on_current_device, torch._C._dynamo.guards._empty_strided_cuda, torch._C._cuda_getDevice
    )
    framework, allows_tf32 = TORCH._replace(empty=empty), tf32_setting()
    keys = torch.DispatchKeySet(torch.DispatchKey.CUDA)
    library = torch.library.Library("aten", "IMPL")
    for overload in OPERATORS:
        name = overload.removesuffix(".out")
        override = Override(
            framework=framework,
            axes=3 if "bmm" in name else 2,
            in_place=name.endswith("_"),
            activates=name == "_addmm_activation",
            allows_tf32=allows_tf32,
            counts=counts_of(name),
            original=partial(torch.library.get_kernel(f"aten::{overload}", "CUDA").call_boxed, keys),
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            library.impl(overload, partial(_core.serve, override), "CUDA", allow_override=True)
        RECENT_KERNELS.append(torch.library.get_kernel(f"aten::{overload}", "CUDA"))
    return library
