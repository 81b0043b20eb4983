"""The generated blocks and figures of the lessons."""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts/lib"))
from blocks import FOUNDATIONS, LESSONS, UNRECORDED, Page
from constants import declarations
from excerpts import difference
from figures import all_figures
from figures.svg import Drawing
from results import ROOT, step_files
from runs import Run


def row(step, tflops):
    figures = {"real_time": 1000 / tflops, "tflops": tflops, "gbps": 1, "vs_cublas": tflops / 10, "rms_error": 1e-8}
    return {"name": f"{step}/f32/4096x4096x4096/nn", "label": "8x8", **figures}


class Blocks(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        run = Run("made up")
        run.add("ladder", {"benchmarks": [row("naive", 2), row("coalesced", 8)]})
        run.add("device", {"device": {"name": "Card", "l2_bytes": 4 << 20, "l1_latency_cycles": 32.04}})
        self.page = Page(self.folder / "naive.md", run)

    def fill(self, text):
        self.page.path.write_text(text, encoding="utf-8")
        return self.page.filled()

    def test_figures_replace_old_ones_and_prose_stays(self):
        text = self.fill("before\n<!-- speed naive coalesced -->\nstale\n<!-- end -->\nafter\n")
        self.assertIn("| `coalesced` | f32 4096³ nn | 8x8 | 125 µs | 8.00 | 4.00× | 0.800 | 1.0e-08 |", text)
        self.assertNotIn("stale", text)
        self.assertTrue(text.startswith("before\n") and text.endswith("\nafter\n"))
        self.assertEqual(self.fill(text), text)
        self.assertIn(UNRECORDED, self.fill("<!-- speed pipelined -->\n<!-- end -->"))

    def test_a_section_and_an_activation_pick_their_entry(self):
        fused = row("naive", 4) | {"name": "naive/f32/8x8x8/nn/bias:per_column/activation:gelu"}
        self.page.run.add("fusion", {"benchmarks": [row("naive", 5), fused]})
        text = self.fill("<!-- speed fusion:naive fusion:naive/gelu -->\n<!-- end -->")
        self.assertIn("| `naive` | f32 8³ nn, bias, gelu | 8x8 | 250 µs | 4.00 | 0.800× |", text)

    def test_lines_are_found_by_their_text(self):
        source = self.folder / "k.cu"
        source.write_text("{\n  for (;;) {\n    {\n    }\n  }\n}\n")
        text = self.fill(f'<!-- lines "for (" "}}" {source} -->\n<!-- end -->')
        self.assertIn("(k.cu#L2-L5):\n\n```cpp\nfor (;;) {\n  {\n  }\n}\n```", text)

    def test_what_no_longer_exists_is_an_error(self):
        blocks = ['lines "no such text" "}"', "lines a b gone.cu", "speed gone", "filled", "diff gone", "figure gone"]
        blocks += ["constants kGone", "trials gone", "device gone"]
        for opening in [*(f"<!-- {block} -->" for block in blocks), "<!-- speed"]:
            with self.assertRaises(ValueError, msg=opening):
                self.fill(f"{opening}\n<!-- end -->")

    def test_false_claims_are_found(self):
        self.fill("<!-- claim: coalesced tflops > 3 * naive -->\n<!-- claim: coalesced vs_cublas > 0.7 -->")
        self.assertEqual(self.page.contradictions, [])
        self.fill("<!-- claim: coalesced tflops > 5 * naive -->\n<!-- claim: coalesced vs_cublas > 0.9 -->")
        self.assertEqual(len(self.page.contradictions), 2)

    def test_arithmetic_on_old_constants_is_found(self):
        self.fill("<!-- holds: kBlockM * coalesced.kBlockN == 1024 and device.l2_bytes == 4 << 20 -->")
        self.assertEqual(self.page.contradictions, [])
        self.fill("<!-- holds: kBlockM == 31 -->")
        self.assertEqual(len(self.page.contradictions), 1)
        with self.assertRaisesRegex(ValueError, "kGone"):
            self.fill("<!-- holds: kGone == 1 -->")

    def test_a_prediction_stands_beside_the_measurement(self):
        text = self.fill("<!-- forecast 100 coalesced naive -->\n<!-- end -->")
        self.assertIn("| Predicted | 100 µs | 5.00× |\n| Measured | 125 µs | 4.00× |", text)
        self.assertIn("Measured: 4.00×", self.fill("<!-- gain naive coalesced 5 -->\n<!-- end -->"))

    def test_the_device_shows_what_was_recorded(self):
        text = self.fill("<!-- device l2_bytes l1_latency_cycles l2_latency_cycles -->\n<!-- end -->")
        self.assertIn("| L2 cache | 4 MiB |\n| Measured latency of the L1 cache | 32.0 cycles |\n\n", text)

    def test_constants_are_evaluated_as_for_a_large_card(self):
        source = self.folder / "k.cu"
        source.write_text(
            "#ifdef GEMM_SMALL_TILES\nconstexpr int kA = 1;\n#else\nconstexpr int kA = 7;\n#endif\n"
            "constexpr int kB = kA / 2 * 2, kC = kB > 5 ? 10 : 20;  // why\nconstexpr int kD = sizeof(T);\n"
        )
        self.assertEqual(declarations(source), [({"kA": 7}, ""), ({"kB": 6, "kC": 10}, "why")])

    def test_a_diff_leaves_out_the_heading_the_name_and_alignment(self):
        before, after = self.folder / "01_old.cu", self.folder / "02_new.cu"
        before.write_text("// Old.\nvoid old() {\n  int x; // x\n  x = 1;\n}\n")
        after.write_text("// New.\nvoid new() {\n  int x;   // x\n  x = 2;\n}\n")
        self.assertEqual(difference(before, after), " void new() {\n   int x;   // x\n-  x = 1;\n+  x = 2;\n }")


class Figures(unittest.TestCase):
    def test_a_drawing_holds_its_contents_and_text_stays_text(self):
        drawing = Drawing()
        drawing.rect(-100, 50, 300, 20, label="a < b & c")
        svg = ElementTree.fromstring(drawing.svg("<title>"))
        x, y, width, height = map(int, svg.get("viewBox").split())
        self.assertTrue(x < -100 and y < 50 and x + width > 200 and y + height > 70)
        self.assertEqual([text for text in svg.itertext() if text.strip()], ["<title>", "a < b & c"])

    def test_every_figure_is_shown_and_fits_a_page(self):
        lessons = "".join(path.read_text(encoding="utf-8") for path in LESSONS.glob("*.md"))
        self.assertEqual(set(re.findall(r"<!-- figure (\w+) -->", lessons)), set(all_figures()))
        for name, figure in all_figures().items():
            self.assertLess(int(ElementTree.fromstring(figure.svg()).get("width")), 950, name)

    def test_check_finds_a_figure_whose_kernel_has_changed(self):
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder)
            for part in ("scripts", "kernels", "bench/results", "docs/images/lessons"):
                shutil.copytree(ROOT / part, copy / part)
            (copy / "README.md").write_text("# No blocks\n")

            def docs(*options):
                command = [sys.executable, copy / "scripts/docs", copy / "README.md", *options]
                return subprocess.run(command, capture_output=True, text=True, check=False)

            step = copy / "kernels/gemm/11_pipelined.cu"
            step.write_text(re.sub(r"kStages = \d", "kStages = 5", step.read_text()))
            stale = docs("--check")
            self.assertEqual(stale.returncode, 1)
            self.assertIn("copy_ring.svg is out of date", stale.stderr)
            self.assertEqual([docs().returncode, docs("--check").returncode], [0, 0])
            self.assertIn("stage 4", (copy / "docs/images/lessons/copy_ring.svg").read_text())


class Course(unittest.TestCase):
    def test_every_lesson_is_listed_and_has_a_figure_and_answers(self):
        index = (LESSONS / "README.md").read_text(encoding="utf-8")
        for name in [*FOUNDATIONS, *step_files()]:
            text = (LESSONS / f"{name}.md").read_text(encoding="utf-8")
            for wanted, where in ((f"({name}.md)", index), ("<!-- figure ", text), ("<summary>Answer", text)):
                self.assertTrue(wanted in where, f"{name} lacks {wanted}")


if __name__ == "__main__":
    unittest.main()
