"""The generated blocks of the lessons and the README.

A block runs from `<!-- KIND ARGUMENT... -->` to `<!-- end -->`, and the method of that name writes what lies between.
A step is named as `naive`, or with a precision or layout as `gemv_warp/tn`.
"""

import os
import re
import shlex
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from results import ROOT, Entry, digits, duration, step_files, table
from runs import Run

LESSONS = ROOT / "docs/lessons"
BLOCK = re.compile(r"^(<!-- (\w+) ?([^\n]*?) -->\n)(?:(?!<!-- ).*\n)*<!-- end -->$", re.MULTILINE)
CLAIM = re.compile(r"^<!-- claim: (\S+) (\w+) > (?:([\d.]+) \* )?(\S+)(?: (\w+))? -->$", re.MULTILINE)
LADDER_SIZES = ("4096x4096x4096", "8192x1x8192")
UNRECORDED = "*Not recorded yet: run `scripts/record`, then `scripts/docs`.*"

COUNTERS = {
    "time_us": "Time, µs",
    "blocks": "Blocks",
    "threads": "Threads per block",
    "registers": "Registers per thread",
    "shared_bytes": "Shared memory per block, bytes",
    "occupancy": "Occupancy, %",
    "sectors_per_request": "Sectors per global load",
    "global_loads": "Global loads per million FLOP",
    "shared_passes": "Shared-memory passes per million FLOP",
    "bank_conflicts": "Bank conflicts, % of passes",
    "instructions": "Warp instructions per million FLOP",
    "flop_per_l2_byte": "FLOP per byte read from L2",
    "fma_busy": "FP32 units busy, %",
    "tensor_busy": "Tensor cores busy, %",
    "l1_busy": "L1 and shared memory busy, %",
    "dram_busy": "DRAM busy, %",
    "global_wait": "Warps waiting for global memory, %",
    "shared_wait": "Warps waiting for shared memory, %",
    "barrier_wait": "Warps waiting at a barrier, %",
}


def find(entries: list[Entry], name: str) -> Entry | None:
    step, *wanted = name.split("/")
    if step not in step_files():
        raise ValueError(f"there is no step {step}")
    return next((e for e in entries if e.step == step and set(wanted) <= {e.precision, e.layout}), None)


def idea_of(step: str) -> str:
    return str(re.findall(r'\.idea\s*=\s*"(.*?)"', step_files()[step].read_text(encoding="utf-8"))[0])


def rate_of(entry: Entry) -> tuple[str, str]:
    """The figure that tells a step's speed, and its unit."""
    return ("gbps", "GB/s") if entry.step.startswith("gemv") else ("tflops", "TFLOP/s")


def figure_text(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:.0f}" if value == round(value) else f"{value:.2f}" if value < 1 else digits(value)


@dataclass
class Page:
    path: Path
    run: Run
    contradictions: list[str] = field(default_factory=list)

    def filled(self) -> str:
        text = self.path.read_text(encoding="utf-8")
        if len(BLOCK.findall(text)) != text.count("<!-- end -->"):
            raise ValueError("a block's opening line is damaged")
        for claim in CLAIM.finditer(text):
            self.check(claim)
        return BLOCK.sub(lambda block: f"{block[1]}{self.block(block[2], block[3])}\n\n<!-- end -->", text)

    def block(self, kind: str, arguments: str) -> str:
        if kind not in ("title", "lines", "counters", "speed", "choices", "suites", "contents", "headlines"):
            raise ValueError(f"there is no block called {kind}")
        return str(getattr(self, kind)(*shlex.split(arguments))).rstrip() or UNRECORDED

    def check(self, claim: re.Match[str]) -> None:
        """`<!-- claim: STEP KEY > [FACTOR *] OTHER [KEY] -->` is what the sentence before it says of the results."""

        def value(name: str, key: str) -> float | None:
            if name[0].isdigit():
                return float(name)
            entry = find(self.run.profiles, name) if key in COUNTERS else self.timed(name)
            return entry.figures[key] if entry else None

        left, right = value(claim[1], claim[2]), value(claim[4], claim[5] or claim[2])
        if left is not None and right is not None and left <= float(claim[3] or 1) * right:
            self.contradictions.append(f"{claim[0]} does not hold: the figures are {left} and {right}")

    def timed(self, name: str) -> Entry | None:
        return find([entry for entry in self.run.entries if entry.sizes in LADDER_SIZES], name)

    def link(self, text: str, path: Path, fragment: str = "") -> str:
        return f"[{text}]({os.path.relpath(path, self.path.parent)}{fragment})"

    def lesson(self, step: str) -> str:
        lesson = self.path.with_name(f"{step}.md")
        return self.link(f"`{step}`", lesson) if lesson.exists() else f"`{step}`"

    def title(self) -> str:
        step, files = self.path.stem, step_files()
        links = ["[Indexing](indexing.md)", *map(self.lesson, files), ""]
        place = list(files).index(step) + 1
        parts = [f"Before: {links[place - 1]}", "[All lessons](README.md)"]
        parts += [f"Next: {links[place + 1]}"] if links[place + 1] else []
        parts += [f"Source: {self.link(files[step].name, files[step])}"]
        return f"# `{step}`: {idea_of(step)}\n\n{' · '.join(parts)}"

    def lines(self, first: str, last: str, file: str = "") -> str:
        """From the first line that holds `first` to the next that holds `last`. A last of "}" is the matching brace."""
        path = ROOT / file if file else step_files()[self.path.stem]
        lines = path.read_text(encoding="utf-8").splitlines()
        try:
            start = next(i for i, line in enumerate(lines) if first in line)
            closing = re.sub(r"\S.*", "}", lines[start])
            ends = (i for i, line in enumerate(lines) if (line.startswith(closing) if last == "}" else last in line))
            end = next(i for i in ends if i >= start)
        except StopIteration:
            raise ValueError(f"{path.name} has no lines from '{first}' to '{last}'") from None
        code = textwrap.dedent("\n".join(line for line in lines[start : end + 1] if not line.startswith("#pragma")))
        span = f"lines {start + 1}–{end + 1}" if end > start else f"line {start + 1}"
        return f"{self.link(f'{path.name}, {span}', path, f'#L{start + 1}-L{end + 1}')}:\n\n```cpp\n{code}\n```"

    def counters(self, steps: str, *keys: str) -> str:
        entries = [entry for name in steps.split(",") if (entry := find(self.run.profiles, name))]
        rows = [[COUNTERS[key], *(figure_text(entry.figures[key]) for entry in entries)] for key in keys]
        headings = ["Counter", *(f"`{entry.step}`, {entry.shape}" for entry in entries)]
        return table(headings, rows) if entries else ""

    def speed(self, *names: str) -> str:
        if not (entries := [entry for name in names if (entry := self.timed(name))]):
            return ""
        key, unit = rate_of(entries[0])
        rows = [
            [
                f"`{entry.step}`",
                f"{entry.precision} {entry.shape}",
                entry.figures.get("label", ""),
                duration(entry.figures["real_time"]),
                digits(entry.figures[key]),
                "" if entry is entries[0] else f"{digits(entry.figures[key] / entries[0].figures[key])}×",
                digits(entry.ratio),
                f"{entry.figures['rms_error']:.1e}",
            ]
            for entry in entries
        ]
        headings = ["Step", "Problem", "Tiles", "Time", unit, "Over the first", "Against cuBLAS", "RMS error"]
        return table(headings, rows, 3)

    def choices(self, suite: str, precision: str) -> str:
        """What `auto` ran in a suite: the first shape for each family of kernels."""
        rows: dict[str, list[str]] = {}
        for entry in self.run.suites.get(suite, []):
            if entry.precision == precision and (plan := entry.figures.get("label")):
                rows.setdefault(plan.split()[0], [entry.shape, plan, digits(entry.ratio)])
        return table([f"Shape, {precision}", "What ran", "Against cuBLAS"], rows.values(), 2) if rows else ""

    def suites(self, *names: str) -> str:
        rows = [
            [name, s["precision"], s["shapes"], digits(s["vs_cublas"]), digits(s["worst"][0]["vs_cublas"])]
            for name in names
            for s in self.run.summaries_of(name)
        ]
        headings = ["Suite", "Precision", "Shapes", "Against cuBLAS, geometric mean", "Worst shape"]
        return table(headings, rows, 2) if rows else ""

    def contents(self) -> str:
        return table(["Lesson", "Idea"], ([self.lesson(step), idea_of(step)] for step in step_files()), 2)

    def headlines(self, *names: str) -> str:
        def rate(entry: Entry) -> str:
            key, unit = rate_of(entry)
            return f"{digits(entry.figures[key])} {unit}"

        entries = [entry for name in names if (entry := self.timed(name))]
        rows = [[f"`{e.step}`", f"{e.precision} {e.shape}", rate(e), f"{e.ratio:.2f}×"] for e in entries]
        means = [
            f"- `auto` on {title}, against cuBLAS in the geometric mean: "
            + ", ".join(f"{s['vs_cublas']:.2f}× in {s['precision']}" for s in summaries)
            + "."
            for name, title in (("deepbench", "DeepBench"), ("models", "model layers"), ("random", "random shapes"))
            if (summaries := self.run.summaries_of(name))
        ]
        if not rows:
            return ""
        picture = f"![The speed of every step on {self.run.gpu}](docs/images/ladder.png)"
        return "\n\n".join([picture, table(["Step", "Problem", "Speed", "Against cuBLAS"], rows, 2), "\n".join(means)])
