"""Turns gemmsteps on and off for an unchanged PyTorch program. PyTorch is imported only then."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Switch:
    """On while enable() holds, or while any thread is inside an enabled() block."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: set[object] = set()
        self.library: Any = None

    def hold(self, holder: object) -> None:
        from ._overrides import install

        with self.lock:
            if self.library is None:
                self.library = install()
            self.holders.add(holder)

    def release(self, holder: object | None = None) -> None:
        """Without a holder, it releases all."""
        with self.lock:
            self.holders = set() if holder is None else self.holders - {holder}
            if not self.holders and self.library is not None:
                self.library._destroy()
                self.library = None


SWITCH = Switch()


def enable() -> None:
    """Sends PyTorch's mm, addmm, bmm, baddbmm and linear on GPUs through `auto`, in every thread, until disable().

    They follow PyTorch's TF32 setting. What gemmsteps cannot serve goes to PyTorch; summary() says how much.
    """
    SWITCH.hold(enable)


def disable() -> None:
    """Gives PyTorch its own kernels back, even inside an enabled() block."""
    SWITCH.release()


@contextmanager
def enabled() -> Iterator[None]:
    """enable() for the length of a block. Blocks may nest, and one that follows enable() leaves it on."""
    holder = object()
    SWITCH.hold(holder)
    try:
        yield
    finally:
        SWITCH.release(holder)
