"""The generated blocks of the lessons and the README.

A block runs from `<!-- KIND ARGUMENT... -->` to `<!-- end -->`, and the method of that name writes what lies between.
A step is named as `naive`, or with a precision, layout or activation as `gemv_warp/tn`. Its time is that on the
ladder's problem, or as `fusion:wmma_tiled` its first in that section of the results.
"""

import csv
import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

from constants import constants, declarations
from excerpts import difference, excerpt, span
from figures import FIGURES, all_figures
from results import ROOT, SUITE_TITLES, Entry, digits, duration, step_files, table
from runs import Run

LESSONS = ROOT / "docs/lessons"
TRIALS = ROOT / "bench/trials"
BLOCK = re.compile(r"^(<!-- (\w+) ?([^\n]*?) -->\n)(?:(?!<!-- ).*\n)*<!-- end -->$", re.MULTILINE)
CLAIM = re.compile(r"^<!-- claim: (\S+) (\w+) > (?:([\d.]+) \* )?(\S+)(?: (\w+))? -->$", re.MULTILINE)
HOLDS = re.compile(r"^<!-- holds: (.*) -->$", re.MULTILINE)
KINDS = """title navigation contents lines diff constants figure
counters speed gain forecast trials device choices suites headlines"""
FOUNDATIONS = ("first_program", "indexing", "hardware", "warps", "roofline", "reading_code", "floating_point")
LADDER_SIZES = ("4096x4096x4096", "8192x1x8192")
HEADLINE_SUITES = ("deepbench", "models", "ordinary", "awkward")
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
DEVICE = {  # meaning, unit, and the size of that unit
    "multiprocessors": ("SMs", "", 1),
    "clock_mhz": ("Clock", "MHz", 1),
    "shared_bytes": ("Most shared memory for one block", "KiB", 2**10),
    "l2_bytes": ("L2 cache", "MiB", 2**20),
    "memory_mib": ("DRAM", "GiB", 2**10),
    "peak_cuda_cores_f32_tflops": ("Peak of the FP32 units", "TFLOP/s", 1),
    "peak_tensor_cores_tf32_tflops": ("Peak of the tensor cores, TF32", "TFLOP/s", 1),
    "peak_tensor_cores_f16_tflops": ("Peak of the tensor cores, 16-bit inputs", "TFLOP/s", 1),
    "peak_memory_gbps": ("Peak bandwidth of DRAM", "GB/s", 1),
    "device_to_device_gbps": ("Measured bandwidth of a copy within DRAM", "GB/s", 1),
    "host_to_device_gbps": ("Measured bandwidth from the host's pinned memory", "GB/s", 1),
    "pageable_to_device_gbps": ("Measured bandwidth from the host's ordinary memory", "GB/s", 1),
    "shared_latency_cycles": ("Measured latency of shared memory", "cycles", 1),
    "l1_latency_cycles": ("Measured latency of the L1 cache", "cycles", 1),
    "l2_latency_cycles": ("Measured latency of the L2 cache", "cycles", 1),
    "dram_latency_cycles": ("Measured latency of DRAM", "cycles", 1),
}


def find(entries: list[Entry], name: str) -> Entry | None:
    step, *wanted = name.split("/")
    if step not in step_files():
        raise ValueError(f"there is no step {step}")
    return next((e for e in entries if e.step == step and set(wanted) <= {e.precision, e.layout, *e.epilogue}), None)


def idea_of(step: str) -> str:
    """The line that `gemmsteps list` shows: the first string after the step's name where the steps are registered."""
    sources = [ROOT / "host/api/steps.cpp", step_files()[step]]
    patterns = [rf'(?:ladder::{step}::step_file|\.name = "{step}")[^"]*"(.*?)"', r'\.idea\s*=\s*"(.*?)"']
    for source, pattern in zip(sources, patterns, strict=True):
        if found := re.search(pattern, source.read_text(encoding="utf-8")):
            return found[1]
    raise ValueError(f"{step} has no idea in host/api/steps.cpp")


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
        for holds in HOLDS.finditer(text):
            self.check_constants(holds)
        return BLOCK.sub(lambda block: f"{block[1]}{self.block(block[2], block[3])}\n\n<!-- end -->", text)

    def block(self, kind: str, arguments: str) -> str:
        if kind not in KINDS.split():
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

    def check_constants(self, holds: re.Match[str]) -> None:
        """`<!-- holds: kBlockM == 2 * naive.kBlockM -->` is what the arithmetic before it assumes of the sources.
        It is Python, and may name this step's constants, any step's, and the recorded `device`."""
        steps = {step: constants(step) for step in step_files()}
        own = vars(steps[self.path.stem]) if self.path.stem in steps else {}
        try:
            if not eval(holds[1], steps | own | {"device": SimpleNamespace(**self.run.device)}):
                self.contradictions.append(f"{holds[0]} does not hold")
        except (NameError, AttributeError, SyntaxError) as error:
            raise ValueError(f"{holds[0]}: {error}") from None

    def timed(self, name: str) -> Entry | None:
        if ":" in name:
            section, name = name.split(":")
            return find(self.run.suites.get(section, []), name)
        return find([entry for entry in self.run.entries if entry.sizes in LADDER_SIZES], name)

    def link(self, text: str, path: Path, fragment: str = "") -> str:
        return f"[{text}]({os.path.relpath(path, self.path.parent)}{fragment})"

    def lesson(self, name: str) -> str:
        lesson = self.path.with_name(f"{name}.md")
        if not lesson.exists():
            return f"`{name}`"
        heading = lesson.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        return self.link(heading if name in FOUNDATIONS else f"`{name}`", lesson)

    def navigation(self) -> str:
        order = [*FOUNDATIONS, *step_files()]
        place = order.index(self.path.stem)
        before = [f"Before: {self.lesson(name)}" for name in order[:place][-1:]]
        after = [f"Next: {self.lesson(name)}" for name in order[place + 1 :][:1]]
        return " · ".join([*before, "[All lessons](README.md)", "[Glossary](glossary.md)", *after])

    def title(self) -> str:
        step = self.path.stem
        source = step_files()[step]
        return f"# `{step}`: {idea_of(step)}\n\n{self.navigation()} · Source: {self.link(source.name, source)}"

    def source(self, name: str = "") -> Path:
        """A step's file, this lesson's by default, or a path from the root."""
        path = step_files().get(name or self.path.stem, ROOT / name)
        if not path.is_file():
            raise ValueError(f"there is no step or file {name or self.path.stem}")
        return path

    def lines(self, first: str, last: str, file: str = "") -> str:
        path = self.source(file)
        wanted = span(path, first, last)
        start, end = wanted.start + 1, wanted.stop
        where = f"lines {start}–{end}" if end > start else f"line {start}"
        link = self.link(f"{path.name}, {where}", path, f"#L{start}-L{end}")
        return f"{link}:\n\n```cpp\n{excerpt(path, wanted)}\n```"

    def diff(self, before: str) -> str:
        old, new = self.source(before), self.source()
        return f"From {self.link(old.name, old)} to {self.link(new.name, new)}:\n\n```diff\n{difference(old, new)}\n```"

    def constants(self, *names: str) -> str:
        """The lines of this step that define these constants, or else all that have a comment."""
        lines = declarations(self.source())
        if unknown := set(names) - {name for values, _ in lines for name in values}:
            raise ValueError(f"{self.source().name} has no constant {min(unknown)}")
        rows = [
            [", ".join(f"`{name}` = {value}" for name, value in values.items()), comment]
            for values, comment in lines
            if (set(names) & set(values) if names else comment)
        ]
        return table(["Constants", "Meaning"], rows, 2)

    def figure(self, name: str) -> str:
        if name not in all_figures():
            raise ValueError(f"there is no figure {name} in scripts/lib/figures")
        caption = all_figures()[name].caption
        return f"!{self.link(caption.partition('. ')[0].rstrip('.'), FIGURES / f'{name}.svg')}\n\n*{caption}*"

    def gain(self, before: str, after: str, predicted: str) -> str:
        """The lesson's prediction, such as `2.5` or `"at most 1.3"`, beside the measurement."""
        old, new = self.timed(before), self.timed(after)
        if not old or not new:
            return ""
        measured = old.figures["real_time"] / new.figures["real_time"]
        return f"**Predicted: {predicted}× the speed of `{old.step}`. Measured: {digits(measured)}×.**"

    def forecast(self, microseconds: str, step: str, before: str = "") -> str:
        """The time that the lesson worked out, beside the measured one, and both as gains over the step before."""
        if not (new := self.timed(step)):
            return ""
        times = {"Predicted": float(microseconds), "Measured": new.figures["real_time"]}
        headings, rows = [f"`{new.step}`, {new.precision}", "Time"], [[k, duration(t)] for k, t in times.items()]
        if before and (old := self.timed(before)):
            headings.append(f"Speed over `{old.step}`")
            for row, time in zip(rows, times.values(), strict=True):
                row.append(f"{digits(old.figures['real_time'] / time)}×")
        return table(headings, rows)

    def trials(self, name: str = "") -> str:
        """The variants from which this step's constants were chosen."""
        name = name or self.path.stem
        files = [path.read_text(encoding="utf-8").splitlines() for path in sorted(TRIALS.glob("*.csv"))]
        rows = [row for lines in files for row in csv.DictReader(lines) if row["table"] == name]
        if not rows:
            raise ValueError(f"bench/trials has no table {name}")
        times = [float(row["microseconds"]) for row in rows]
        cells = [[row["variant"], duration(t), f"{times[0] / t:.2f}×"] for row, t in zip(rows, times, strict=True)]
        return table([self.link("Variant tried", TRIALS / "README.md"), "Time", "Speed over the first"], cells)

    def device(self, *keys: str) -> str:
        if unknown := set(keys) - set(DEVICE):
            raise ValueError(f"`device` has no figure {min(unknown)}")
        facts = [(*DEVICE[key], self.run.device[key]) for key in keys if key in self.run.device]
        rows = [[meaning, f"{figure_text(value / scale)} {unit}".rstrip()] for meaning, unit, scale, value in facts]
        return table([self.run.device["name"], "From `device`"], rows) if rows else ""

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

    def contents(self, first: str, last: str) -> str:
        steps = list(step_files())
        wanted = steps[steps.index(first) : steps.index(last) + 1]
        return table(["Lesson", "Idea"], ([self.lesson(step), idea_of(step)] for step in wanted), 2)

    def headlines(self, *names: str) -> str:
        def rate(entry: Entry) -> str:
            key, unit = rate_of(entry)
            return f"{digits(entry.figures[key])} {unit}"

        entries = [entry for name in names if (entry := self.timed(name))]
        rows = [[f"`{e.step}`", f"{e.precision} {e.shape}", rate(e), f"{e.ratio:.2f}×"] for e in entries]
        means = [
            f"- {SUITE_TITLES[name]}: "
            + ", ".join(f"{s['vs_cublas']:.2f}× in {s['precision']}" for s in summaries)
            + "."
            for name in HEADLINE_SUITES
            if (summaries := self.run.summaries_of(name))
        ]
        if means:
            means.insert(0, "`auto` against cuBLAS, in the geometric mean over shapes that it was not fitted on:\n")
        if not rows:
            return ""
        picture = f"![The speed of every step on {self.run.gpu}](docs/images/ladder.png)"
        return "\n\n".join([picture, table(["Step", "Problem", "Speed", "Against cuBLAS"], rows, 2), "\n".join(means)])
