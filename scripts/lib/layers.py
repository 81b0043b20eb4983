"""Checks that the named C++ files include only what their folder may. docs/building.md draws the layers."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A folder may include itself and those before it.
LAYERS = [
    "kernels/ptx",
    "kernels/core",
    "kernels/tiles",
    "kernels/epilogue",
    "kernels/schedule",
    "kernels/hopper",
    "kernels/split",
    "kernels/passes",
    "kernels/tuned",
    "host/launcher",
    "host/auto",
    "host/api",
    "host/python",
    "host/shapes",
    "host/verify",
    "host/baselines",
    "host/emulator",
    "host/measure",
    "host/calibrate",
    "host/course",
    "host/estimate",
    "host/cli",
    "bench",
    "tests",
]
# These may include only what is named, and nothing but tests includes the plain files.
PLAIN = ("kernels/gemm", "kernels/gemv", "kernels/exercises")
ONLY = {"host/emulator": ["host/emulator"]} | {folder: ["kernels/ptx"] for folder in PLAIN}
PUBLIC_HEADERS = ("kernels/core/include", "host/api/include")


def layer_of(path: str) -> str | None:
    return next((folder for folder in (*LAYERS, *PLAIN) if path.startswith(folder + "/")), None)


def family_of(path: str) -> str | None:
    found = re.match(r"kernels/tuned/(\w+)/", path)
    return found[1] if found else None


def resolved(source: str, header: str) -> str | None:
    """The header's path from the root, if it is one of ours."""
    for folder in (Path(source).parent, Path(), *map(Path, PUBLIC_HEADERS)):
        path = (ROOT / folder / header).resolve()
        if path.is_file() and path.is_relative_to(ROOT):
            return str(path.relative_to(ROOT))
    return None


def objection(source: str, header: str) -> str | None:
    own, other = layer_of(source), layer_of(header)
    if own is None:
        return "its folder is in no layer"
    if own in ONLY:
        return None if other in ONLY[own] else f"{own} includes only {', '.join(ONLY[own])}"
    if other in PLAIN:
        return None if own == "tests" else "a plain file is compiled on its own"
    if other is None or LAYERS.index(other) > LAYERS.index(own):
        return f"{other} comes after {own}"
    if own == "kernels/tuned" and family_of(header) not in (None, family_of(source)):
        return "a family includes no other"
    return None


def main(sources: list[str]) -> int:
    failed = False
    for source in sources:
        for name in re.findall(r'^#include ["<]([^">]+)', (ROOT / source).read_text(encoding="utf-8"), re.MULTILINE):
            header = resolved(source, name)
            if header and (reason := objection(source, header)):
                print(f"{source} includes {header}, but {reason}", file=sys.stderr)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
