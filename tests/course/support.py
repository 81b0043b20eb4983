"""Runs the program that $GEMMSTEPS names, in a folder of its own."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

EXERCISES = Path(__file__).resolve().parents[2] / "kernels/exercises"
KERNELS = Path(__file__).resolve().parent / "kernels"
EMULATED = os.environ["GEMMSTEPS"].endswith("emulated")
DEFINITIONS = {exercise["name"]: exercise for exercise in json.loads((EXERCISES / "exercises.json").read_text())}
FROM_STEPS = {recipe.stem[3:]: recipe for recipe in sorted(EXERCISES.glob("recipes/*.txt"))}
needs_solutions = unittest.skipUnless((EXERCISES / "solutions").is_dir(), "the model solutions were removed")


def solution_of(exercise):
    if exercise in FROM_STEPS:
        return EXERCISES.parents[1] / FROM_STEPS[exercise].read_text().splitlines()[0].removeprefix("@ step: ")
    return EXERCISES / "solutions" / DEFINITIONS[exercise]["file"]


def edited(text, *edits):
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    return text


def place_of(text, file):
    lines = file.read_text().splitlines()
    return next(f"{file.name}:{number}" for number, line in enumerate(lines, 1) if text in line)


def main_if_there_is_a_device():
    probe = [CourseTest.program, "check", "--steps", "naive", "--shape", "1"]
    if b"no usable NVIDIA GPU" in subprocess.run(probe, capture_output=True, check=False).stderr:
        sys.exit(77)  # which CTest counts as skipped
    unittest.main()


class CourseTest(unittest.TestCase):
    program = os.environ["GEMMSTEPS"]

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def gemmsteps(self, *arguments):
        command = [self.program, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def write(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def handout(self, exercise, *more):
        done = self.gemmsteps("grade", exercise, *more, "--handout")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def grade(self, exercise, text, *options):
        """The limit is wide, so that a busy machine fails nothing."""
        file = self.write("mine.cu", text)
        done = self.gemmsteps("grade", exercise, file, "--no-speed", "--time-limit", 300, *options, "--json")
        self.assertIn(done.returncode, (0, 1), done.stderr)
        (grade,) = json.loads(done.stdout)
        self.assertEqual(done.returncode, 0 if grade["passed"] else 1)
        grade["words"] = "\n".join(test["output"] for test in grade["tests"])
        return grade
