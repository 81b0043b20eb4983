"""Runs `calibrate` and `tune --save` of the program that $GEMMSTEPS names, as far as they go without a GPU."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

RECORDED = Path(__file__).resolve().parents[2] / "bench/timings/h100.txt"
EMULATED = os.environ["GEMMSTEPS"].endswith("emulated")


def slowed(lines, family):
    """The timings of a card on which that family takes three times as long."""
    kernels = [line.split()[1] for line in lines if line.startswith("kernel ")]
    for line in lines:
        words = line.split()
        for i, word in enumerate(words):
            plan, colon, time = word.partition(":")
            if colon and kernels[int(plan.split("s")[0].split("k")[0].split("c")[0])] == family:
                words[i] = f"{plan}:{3 * float(time)}"
        yield " ".join(words)


class Calibrate(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        lines = RECORDED.read_text().splitlines()[:500]
        (self.folder / "timings.txt").write_text("\n".join(slowed(lines, "skinny_wgmma")))

    def run_program(self, command, code=0):
        done = subprocess.run(
            [os.environ["GEMMSTEPS"], *command.split()],
            cwd=self.folder,
            env=os.environ | {"GEMMSTEPS_TUNING": "tuning"},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stdout + done.stderr

    def saved(self):
        return list(self.folder.glob("tuning/*.txt"))

    def test_it_saves_costs_for_the_card_that_was_timed_unless_told_not_to(self):
        self.assertIn("fitted", self.run_program("calibrate --from timings.txt --dry-run"))
        self.assertEqual(self.saved(), [])
        self.assertIn("Saved in", self.run_program("calibrate --from timings.txt"))
        (file,) = self.saved()
        self.assertRegex(file.read_text(), "^gemmsteps tuning 1\ncard NVIDIA H100.*\ncosts ")

    def test_a_damaged_file_is_left_alone(self):
        self.run_program("calibrate --from timings.txt")
        (file,) = self.saved()
        damaged = file.read_text()[:-9]
        file.write_text(damaged)
        self.assertIn("damaged", self.run_program("calibrate --from timings.txt", 2))
        self.assertEqual(file.read_text(), damaged)

    def test_bad_input_is_refused(self):
        (self.folder / "notes.txt").write_text("mine")
        (self.folder / "few.txt").write_text("\n".join(RECORDED.read_text().splitlines()[:250]))
        for options, message in {
            "--from none.txt": "cannot read none.txt",
            "--from notes.txt": "line 1",
            "--from few.txt": "too few",
            "--from timings.txt --timings notes.txt": "would overwrite",
            "--seconds 0": "--seconds",
        }.items():
            self.assertIn(message, self.run_program(f"calibrate {options}", 2))
        self.assertEqual((self.folder / "notes.txt").read_text(), "mine")
        self.assertEqual(self.saved(), [])

    @unittest.skipUnless(EMULATED, "for the emulator")
    def test_the_emulator_saves_nothing(self):
        for command in ("calibrate", "tune --save --shape 8"):
            self.assertIn("needs a GPU", self.run_program(command, 2))
        self.assertEqual(self.saved(), [])


if __name__ == "__main__":
    unittest.main()
