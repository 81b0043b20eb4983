"""Where the GPU's time goes in a step of a PyTorch program."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch import cuda
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

PRODUCTS = {"aten::mm": 0, "aten::bmm": 0, "aten::addmm": 1, "aten::baddbmm": 1}  # with the position of A


@dataclass
class Profile:
    busy: float = 0  # microseconds in which any kernel ran
    microseconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # by product
    calls: Counter[str] = field(default_factory=Counter)


def product_of(event: Any) -> str:
    """As "addmm 8192×768×3072 nt", with any batch after the layout."""
    first = PRODUCTS[event.name()]
    (*batch, m, k), (*_, n) = event.shapes()[first : first + 2]
    layout = "".join("n" if strides[-1] == 1 else "t" for strides in event.structured_input_strides()[first : first + 2])
    return f"{event.name().removeprefix('aten::')} {m}×{n}×{k} {layout}" + (f", batch {batch[0]}" if batch else "")


def profile_step(step: Callable[[], object]) -> Profile:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], record_shapes=True) as profiler:
        step()
        cuda.synchronize()
    events = profiler.profiler.kineto_results.events()  # profiler.events() would take seconds to build a tree
    products = {event.correlation_id(): product_of(event) for event in events if event.name() in PRODUCTS}
    result, end = Profile(calls=Counter(products.values())), 0
    kernels = (event for event in events if event.device_type() == DeviceType.CUDA and not event.is_user_annotation())
    for kernel in sorted(kernels, key=lambda kernel: kernel.start_ns()):
        # A kernel may start while it waits for the one before.
        microseconds = max(0, kernel.end_ns() - max(end, kernel.start_ns())) / 1000
        end = max(end, kernel.end_ns())
        result.busy += microseconds
        if product := products.get(kernel.linked_correlation_id()):
            result.microseconds[product] += microseconds
    return result
