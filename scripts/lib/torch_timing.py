"""Times calls from Python. The callers take turns, so that all meet the GPU in the same state."""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any

import torch

Callers = Mapping[str, Callable[..., Any]]

HOST_CALLS, HOST_ROUNDS = 100, 21
REST_CYCLES = 10_000_000  # about twice a replay
WARM_UP_REPLAYS = 3


def call_microseconds(callers: Callers, sets: Sequence[Sequence[Any]], replays: int = 6) -> dict[str, float]:
    """As in bench/time_cpp.cpp: every call has its own operands, and follows a tiny kernel whose time is taken off.

    The calls are replayed from a graph. Each replay starts after a rest, with a cold L2.
    """
    words = torch.zeros(32, dtype=torch.int32, device="cuda")
    eviction = torch.zeros(2 * torch.cuda.get_device_properties().L2_cache_size // 4, device="cuda")
    graphs = []
    calls: list[Callable[..., Any]] = [lambda *_: None, *callers.values()]
    for call in calls:
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.stream(torch.cuda.Stream()):
            graphs[-1].capture_begin()
            _results = [(words.add_(1), call(*operands)) for operands in sets]
            graphs[-1].capture_end()
    events: list[list[Any]] = [[] for _ in graphs]
    for _ in range(WARM_UP_REPLAYS + replays):
        for graph, pairs in zip(graphs, events, strict=True):
            start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            torch.cuda._sleep(REST_CYCLES)
            eviction.sum()
            start.record()
            graph.replay()
            stop.record()
            pairs.append((start, stop))
    torch.cuda.synchronize()
    idle, *times = (median(start.elapsed_time(stop) for start, stop in pairs[WARM_UP_REPLAYS:]) for pairs in events)
    return {name: 1000 * (each - idle) / len(sets) for name, each in zip(callers, times, strict=True)}


def host_microseconds(callers: Callers, operands: Sequence[Any]) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in callers}
    for _ in range(HOST_ROUNDS):
        for name, call in callers.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(HOST_CALLS):
                call(*operands)
            samples[name].append(time.perf_counter() - start)
    return {name: 1e6 * median(seconds) / HOST_CALLS for name, seconds in samples.items()}
