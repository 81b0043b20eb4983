"""The figure of the lesson on fusion."""

from figures import figure
from figures.svg import BLUE, EMPTY, GREEN, ORANGE, PURPLE, RED, YELLOW, Box, Drawing

M, N, K = 8192, 3072, 768
HALF, FLOAT = 2, 4
HEIGHT, GAP = 40, 44


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


@figure
def fused_traffic() -> Drawing:
    """What a layer of 8192×3072×768 moves to and from global memory. With two kernels, the product goes out as floats
    and comes back. With one, it never leaves the SM."""
    drawing = Drawing()
    inputs = {"A": (BLUE, megabytes(M * K * HALF)), "B": (ORANGE, megabytes(K * N * HALF))}
    inputs["bias"] = (PURPLE, f"{N * HALF / 1e3:.0f} kB")
    outputs = {"C": (GREEN, megabytes(M * N * HALF)), "product": (RED, megabytes(M * N * FLOAT))}

    def panel(y: float, title: str, places: dict[str, float], kernels: list[tuple[str, list[str], str]]) -> None:
        memory = drawing.rect(0, y + HEIGHT + GAP - 6, 640, HEIGHT + 12, EMPTY)
        drawing.text(-8, memory.middle_y, "global memory", "end", 12)
        drawing.text(-8, y + HEIGHT / 2, "kernels", "end", 12)
        drawing.title(Box(0, y, 0, 0), title)
        for name, x in places.items():
            fill, size = (inputs | outputs)[name]
            width = 180 if name == "product" else 80
            drawing.rect(x - width / 2, y + HEIGHT + GAP, width, HEIGHT, fill, f"{name}\n{size}")
        for label, reads, writes in kernels:
            starts = [places[name] + (60 if name == "product" else 0) for name in reads]
            end = places[writes] - (60 if writes == "product" else 0)
            drawing.rect(starts[0] - 40, y, end - starts[0] + 80, HEIGHT, YELLOW, label)
            for x in starts:
                drawing.arrow(x, y + HEIGHT + GAP, x, y + HEIGHT)
            drawing.arrow(end, y + HEIGHT, end, y + HEIGHT + GAP)

    places = {"A": 50.0, "B": 145.0, "bias": 495.0, "C": 590.0}
    two = [("multiply", ["A", "B"], "product"), ("add the bias, apply GELU, round", ["product", "bias"], "C")]
    panel(0, "Two kernels", places | {"product": 320.0}, two)
    panel(185, "One kernel", places, [("multiply, add the bias, apply GELU, round", ["A", "B", "bias"], "C")])
    return drawing
