"""Every step's file is short, stands alone, and is what --kernel takes."""

import json
import os
import re
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import CourseTest

ROOT = Path(__file__).resolve().parents[2]
FILES = sorted([*(ROOT / "kernels/gemm").iterdir(), *(ROOT / "kernels/gemv").iterdir()])


def step_of(file):
    return file.stem.split("_", 1)[1]


class Ladder(CourseTest):
    def test_files_are_short_and_include_only_cuda_and_our_ptx(self):
        self.assertGreater(len(FILES), 20)
        for file in FILES:
            with self.subTest(file.name):
                text = file.read_text()
                self.assertRegex(file.name, r"^\d\d_\w+\.cu$")
                self.assertTrue(text.startswith("// "), "a header comment gives the idea")
                self.assertLessEqual(text.count("\n"), 200 if "#define GEMM_ARCH 90" in text else 150)
                self.assertRegex(text, rf"\b{step_of(file)}(<[\w, ]+>)?<<<")
                for header in re.findall(r"^ *# *include *(.*)", text, re.MULTILINE):
                    self.assertRegex(header, r'^(<(cuda[\w/.]*|mma\.h)>|"kernels/ptx/\w+\.cuh")$')

    def test_the_list_has_the_files_in_order(self):
        listed = re.findall(r"^\w+", self.gemmsteps("list").stdout, re.MULTILINE)
        steps = [step_of(file) for file in FILES]
        self.assertEqual([name for name in listed if name in steps], steps)

    def test_a_copy_of_each_file_passes(self):
        def check(file):
            if self.gemmsteps("check", "--steps", step_of(file), "--shape", 1).returncode == 2:
                return None
            return self.gemmsteps("check", "--kernel", self.write(f"mine_{file.name}", file.read_text()), "--json")

        with ThreadPoolExecutor(min(os.cpu_count(), 4)) as pool:
            runs = list(pool.map(check, FILES))
        for file, done in zip(FILES, runs, strict=True):
            with self.subTest(file.name):
                if done is None:
                    self.skipTest("this card cannot run the step")
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                self.assertEqual({row["outcome"] for row in json.loads(done.stdout)}, {"verified"})

    def test_a_copy_that_fuses_is_checked_with_its_own_epilogue(self):
        text = next(file for file in FILES if step_of(file) == "wmma_fused").read_text()
        wrong = self.write("wrong.cu", text.replace('ACTIVATION "gelu"', 'ACTIVATION "relu"'))
        rows = json.loads(self.gemmsteps("check", "--kernel", wrong, "--json").stdout)
        self.assertEqual([row.get("activation") for row in rows if row["outcome"] == "failed"], ["relu"])
        done = self.gemmsteps("check", "--kernel", self.write("odd.cu", text.replace('"gelu"', '"swiglu"')))
        self.assertEqual(done.returncode, 2)
        self.assertIn("GEMM_ACTIVATION must be", done.stderr)

    def test_a_copy_serves_each_of_its_types(self):
        file = self.write("mine.cu", next(file for file in FILES if step_of(file) == "gemv_warp").read_text())
        options = ["--precision", "all", "--shape", "33x1x70", "--alpha", 2, "--beta", 0.5, "--json"]
        rows = json.loads(self.gemmsteps("check", "--kernel", file, *options).stdout)
        self.assertEqual(
            {row["precision"]: row["outcome"] for row in rows}, dict.fromkeys(["f32", "f64", "f16", "bf16"], "verified")
        )


if __name__ == "__main__":
    probe = [CourseTest.program, "check", "--steps", "naive", "--shape", "1"]
    if b"no usable NVIDIA GPU" in subprocess.run(probe, capture_output=True, check=False).stderr:
        sys.exit(77)  # which CTest counts as skipped
    unittest.main()
