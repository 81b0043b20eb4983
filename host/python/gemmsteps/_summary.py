"""Where PyTorch's products went while gemmsteps was enabled."""

from collections import defaultdict
from dataclasses import dataclass

SERVED = "gemmsteps"
COUNTS: dict[str, defaultdict[str, int]] = {}  # the compiled module adds to these


def counts_of(operator: str) -> dict[str, int]:
    return COUNTS.setdefault(operator, defaultdict(int))


@dataclass(frozen=True)
class Summary:
    """Calls by operator, such as "addmm". Printing it gives a table."""

    gemmsteps: dict[str, int]
    pytorch: dict[str, dict[str, int]]  # and by reason, such as "dtype"

    def __str__(self) -> str:
        lines = [f"{'operator':<18}{'gemmsteps':>10}{'PyTorch':>10}"]
        for operator in sorted(self.gemmsteps.keys() | self.pytorch.keys()):
            reasons = self.pytorch.get(operator, {})
            why = ", ".join(f"{reason}: {calls}" for reason, calls in sorted(reasons.items()))
            lines.append(f"{operator:<18}{self.gemmsteps.get(operator, 0):>10}{sum(reasons.values()):>10}  {why}")
        return "\n".join(line.rstrip() for line in lines)


def summary(*, reset: bool = False) -> Summary:
    """The calls since the program began, or since the last reset. Replaying a CUDA graph makes none."""
    served, left = {}, {}
    for operator, counts in list(COUNTS.items()):
        reasons = dict(counts)
        if reset:
            counts.clear()
        if SERVED in reasons:
            served[operator] = reasons.pop(SERVED)
        if reasons:
            left[operator] = reasons
    return Summary(served, left)
