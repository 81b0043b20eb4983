"""A --kernel file that crashes or hangs costs only its own row, on the emulator or on a GPU."""

import json
import unittest
from pathlib import Path

from support import EMULATED, KERNELS, CourseTest, main_if_there_is_a_device, place_of

BROKEN = KERNELS / "breaks_at_one_size.cu"
CAN_RERUN = Path(CourseTest.program).with_name("gemmsteps-emulated").exists()


class Isolation(CourseTest):
    def run_beside_others(self, command, sizes, *options):
        shapes = ",".join(f"{m}x16x8" for m in sizes)
        files = ["--kernel", BROKEN, "--kernel", KERNELS / "right_inline_ptx.cu"]
        done = self.gemmsteps(command, "--steps", "naive", *files, "--shape", shapes, "--json", "out.json", *options)
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        return done, json.loads((self.folder / "out.json").read_text())

    def assert_names_the_line(self, row, text):
        if CAN_RERUN:
            self.assertIn(place_of(text, BROKEN), row["note"] if EMULATED else row["cause"])

    def test_check(self):
        done, rows = self.run_beside_others("check", [1, 4, 5, 6, 8])
        self.assertEqual([row["outcome"] for row in rows], 4 * ["verified", "failed", "verified"] + 3 * ["verified"])
        self.assertIn("11 passed, 4 failed", done.stdout)
        self.assertIn("a line from the file\n", done.stdout)
        outside, _, exited, crashed = rows[1:12:3]
        self.assertIn("bounds" if EMULATED else "illegal memory access", outside["note"])
        self.assert_names_the_line(outside, "c[1LL << 40]")
        self.assertIn("exit code 0", exited["note"])
        self.assertIn("Segmentation fault", crashed["note"])

    def test_tune_with_a_trap(self):
        _, rows = self.run_beside_others("tune", [2])
        right = "verified" if EMULATED else "timed"
        self.assertEqual([row["outcome"] for row in rows], [right, "failed", right])
        self.assertEqual((rows[2]["label"], rows[2]["kernel"], rows[2]["default"]), ("own file", 0, True))
        self.assert_names_the_line(rows[1], "__trap")

    def test_bench_with_a_kernel_that_hangs(self):
        done, results = self.run_beside_others("bench", [3], "--budget", 5, *([] if EMULATED else ["--time-limit", 3]))
        self.assertRegex(done.stdout, r"right_inline_ptx\.cu +f32 +3x16x8 nn +" + ("-" if EMULATED else r"\d"))
        errors = [entry.get("error_message") for entry in results["benchmarks"]]
        if not EMULATED:
            self.assertEqual(errors, [None, "it had not ended after 3 s, and was stopped", None])
        if CAN_RERUN:
            self.assertIn("Nothing will end this wait", " ".join(done.stderr.split()))
            self.assertIn(place_of("while (m == 3", BROKEN), done.stderr)

    @unittest.skipUnless(EMULATED, "it is the same on a GPU, where the second run on the emulator would take a minute")
    def test_host_code_that_hangs(self):
        done = self.gemmsteps("check", "--kernel", BROKEN, "--shape", "7,9", "--time-limit", 3, "--json")
        hung, right = json.loads(done.stdout)
        self.assertEqual((done.returncode, hung["diagnosis"], right["outcome"]), (1, "timeout", "verified"))
        self.assertIn("after 3 s", hung["note"])

    def test_a_limit_of_nothing_is_refused(self):
        done = self.gemmsteps("check", "--time-limit", 0)
        self.assertEqual(done.returncode, 2)
        self.assertIn("--time-limit: must be from 1", done.stderr)


if __name__ == "__main__":
    main_if_there_is_a_device()
