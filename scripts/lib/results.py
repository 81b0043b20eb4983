"""The entries of `gemmsteps bench --json`, as the scripts read them."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "bench/results"
SUITE_TITLES = {
    "models": "Model layers",
    "awkward": "Misaligned, deep, tall and small batched problems",
    "ordinary": "Sizes from 256 to 8192, in multiples of 8",
    "random": "A random draw",
    "deepbench": "DeepBench",
    "deepbench_more": "DeepBench",
}


def step_files() -> dict[str, Path]:
    """Each step's source, in the order of `gemmsteps list`."""

    def ladder(op: str) -> dict[str, Path]:
        return {path.stem.split("_", 1)[1]: path for path in sorted(ROOT.glob(f"kernels/{op}/[0-9]*_*.cu"))}

    tuned = {name: ROOT / f"kernels/tuned/split/{name}.cu" for name in ("split_bf16x6", "split_fp16x3")}
    plain = ladder("gemm")
    later = {name: plain.pop(name) for name in ("wmma_fused", "mma_int8", "wgmma_fp8")}
    return {**plain, **tuned, **later, "auto": ROOT / "host/auto/auto.cpp", **ladder("gemv")}


@dataclass(frozen=True)
class Entry:
    step: str
    precision: str
    sizes: str
    layout: str
    batch: int
    figures: dict[str, Any]

    @classmethod
    def of(cls, row: dict[str, Any]) -> "Entry":
        step, precision, sizes, layout, *rest = row["name"].split("/")
        batch = int(rest[0].removeprefix("batch:")) if rest and rest[0].startswith("batch:") else 1
        return cls(step, precision, sizes, layout, batch, row)

    @property
    def epilogue(self) -> list[str]:
        """Such as ["bias", "gelu"]. A profile has them as fields, and a time in its name."""
        found = dict(re.findall(r"/(bias|activation):(\w+)", self.figures.get("name", ""))) | self.figures
        bias = [{"per_row": "bias per row"}.get(found["bias"], "bias")] if "bias" in found else []
        return bias + ([found["activation"]] if "activation" in found else [])

    @property
    def shape(self) -> str:
        m, n, k = self.sizes.split("x")
        sizes = f"{m}³" if m == n == k else f"{m}×{n}×{k}"
        batch = [f"batch {self.batch}"] if self.batch != 1 else []
        return ", ".join([f"{sizes} {self.layout}", *batch, *self.epilogue])

    @property
    def ratio(self) -> float:
        return float(self.figures["vs_cublas"])


def profiled(row: dict[str, Any]) -> Entry:
    """A row of `gemmsteps profile --json`, with the figures of the kernel that takes longest."""
    main = max(row["kernels"], key=lambda kernel: kernel["time_us"])
    sizes = f"{row['m']}x{row['n']}x{row['k']}"
    return Entry(row["step"], row["precision"], sizes, row["layout"], row["batch"], row | main)


def summarize(entries: list[Entry]) -> list[dict[str, Any]]:
    """A suite's geometric means, wins and losses, for each precision."""

    def brief(entry: Entry) -> dict[str, Any]:
        return {"shape": entry.shape, "vs_cublas": entry.ratio, "time_us": entry.figures["real_time"]}

    summaries = []
    for precision in dict.fromkeys(entry.precision for entry in entries):
        ranked = sorted((entry for entry in entries if entry.precision == precision), key=lambda entry: entry.ratio)
        shares = [entry.figures["roofline_share"] for entry in ranked if "roofline_share" in entry.figures]
        summaries.append(
            {
                "precision": precision,
                "shapes": len(ranked),
                "vs_cublas": round(geometric_mean(entry.ratio for entry in ranked), 4),
                "roofline_share": round(geometric_mean(shares), 4) if shares else None,
                "faster": sum(entry.ratio > 1 for entry in ranked),
                "below_0.9": sum(entry.ratio < 0.9 for entry in ranked),
                "worst": [brief(entry) for entry in ranked[:5]],
                "best": brief(ranked[-1]),
            }
        )
    return summaries


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    rule = ["---" if i < text_columns else "--:" for i in range(len(headings))]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [headings, rule, *rows])


def digits(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def duration(microseconds: float) -> str:
    return f"{digits(microseconds)} µs" if microseconds < 1000 else f"{digits(microseconds / 1000)} ms"


def one_row_a_line(recorded: dict[str, Any]) -> str:
    def text(value: Any) -> str:
        if not isinstance(value, list):
            return json.dumps(value)
        return "[\n" + ",\n".join(json.dumps(row, separators=(",", ":")) for row in value) + "\n]"

    return "{\n" + ",\n".join(f'"{key}": {text(value)}' for key, value in recorded.items()) + "\n}\n"
