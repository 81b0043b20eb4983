"""Where the GPU's time goes in a step of a PyTorch program."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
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


def products_in(tree: list[Any]) -> Iterator[tuple[int, str]]:
    """Each one's id, and a name such as "addmm 8192×768×3072 nt"."""
    for event in tree:
        if event.name not in PRODUCTS:
            yield from products_in(event.children)
            continue
        a, b = event.extra_fields.inputs[PRODUCTS[event.name] :][:2]
        *batch, m, k = a.sizes
        layout = "".join("n" if factor.strides[-1] == 1 else "t" for factor in (a, b))
        name = f"{event.name.removeprefix('aten::')} {m}×{b.sizes[-1]}×{k} {layout}"
        yield event.correlation_id, name + (f", batch {batch[0]}" if batch else "")


def profile_step(step: Callable[[], object]) -> Profile:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], record_shapes=True) as profiler:
        step()
        cuda.synchronize()
    raw = profiler.profiler.kineto_results  # profiler.events() takes seconds, and has no strides
    events, products = raw.events(), dict(products_in(raw.experimental_event_tree()))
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
