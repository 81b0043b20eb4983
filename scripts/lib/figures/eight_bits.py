"""The figures of the lessons on int8 and fp8."""

from constants import constants
from figures import figure
from figures.svg import BLUE, EMPTY, GREEN, MUTED, ORANGE, PURPLE, YELLOW, Box, Drawing, pale

FRAGMENT_BYTES, REGISTER_BYTES, QUAD = 32, 4, 4


@figure
def bytes_in_fragments() -> Drawing:
    """One row of a fragment of A, in halves and in bytes. Each cell shows its k. The same lanes hold the same 32 bytes
    in the same registers, so the instruction is twice as deep and nothing else changes."""
    drawing, byte_width = Drawing(), 22
    for y, name, size in ((0, "f16\nm16n8k16", 2), (44, "int8\nm16n8k32", 1)):
        cells = [(pale(BLUE) if k * size // REGISTER_BYTES % 2 else BLUE, k) for k in range(FRAGMENT_BYTES // size)]
        drawing.sides(drawing.strip(0, y, cells, size * byte_width, 30), left=name)
    whole = Box(0, 0, FRAGMENT_BYTES * byte_width, 74)
    drawing.number_cells(whole, top=[f"lane {i % QUAD}" for i in range(FRAGMENT_BYTES // REGISTER_BYTES)])
    for half, register in enumerate(("a[0]", "a[2]")):
        drawing.rect(half * whole.width / 2, whole.bottom + 12, whole.width / 2, 22, EMPTY, f"register {register}")
    return drawing


@figure
def scale_blocks() -> Drawing:
    """The scales that one stage needs. Each row of A has one for this 128 of k, and so has each square of B. An element
    of C takes its row's scale times its square's."""
    drawing, step = Drawing(), constants("wgmma_fp8")
    side, rows, deep, across, stage = 64, 8, 3, step.kBlockN // step.kScaleBlock, 1
    top, left = deep * side + 20, deep * side + 20

    def of_a(_row: int, block: int) -> tuple[str, str]:
        return (BLUE if block == stage else pale(BLUE), "")

    def of_b(block: int, _col: int) -> tuple[str, str]:
        size = f"{step.kScaleBlock}×{step.kScaleBlock}"
        return (ORANGE, size) if block == stage else (pale(ORANGE), "")

    a = drawing.grid(0, top, rows, deep, of_a, side, side / rows)
    b = drawing.grid(left, 0, deep, across, of_b, side, side)
    c = drawing.grid(left, top, rows, across, lambda _row, _col: (GREEN, ""), side, side / rows)
    drawing.sides(a, top=f"A: a scale for each 1×{step.kScaleBlock}", left=step.kBlockM)
    drawing.sides(b, top="B", left="k")
    drawing.text(c.right + 8, c.middle_y, "the block's tile of C", size=11, colour=MUTED)
    return drawing


@figure
def promotion_turns() -> Drawing:
    """Two stages of one block. While one warpgroup adds its sums to its totals, the tensor cores work for the other.
    The numbers say which half of the tile's columns it is."""
    drawing, turn, addition = Drawing(), 76, 30
    for warpgroup in range(2):
        spans: list[tuple[float, float, str, str]] = []
        for i in range(4):
            start = (2 * i + warpgroup) * turn
            spans += [(start, turn, YELLOW, str(i % 2)), (start + turn, addition, PURPLE, str(i % 2))]
        drawing.timeline(0, 34 * warpgroup, f"warpgroup {warpgroup}", spans)
    drawing.legend(0, 84, [(YELLOW, "four wgmma on the tensor cores"), (PURPLE, "64 FMA for each thread")])
    return drawing
