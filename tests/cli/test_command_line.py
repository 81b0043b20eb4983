"""Runs the program that $GEMMSTEPS names, as a user would."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

SUITES = Path(__file__).resolve().parents[2] / "bench/suites"
TABLES = Path(__file__).resolve().parent / "shape_files"


def run(command, *more):
    arguments = [os.environ["GEMMSTEPS"], *command.split(), *more]
    return subprocess.run(arguments, capture_output=True, text=True, errors="replace", check=False)


EMULATED = os.environ["GEMMSTEPS"].endswith("emulated")


class CommandLine(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def json_of(self, command, *more):
        done = run(command, *more, "--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def json_of_skipped(self, command, *more):
        done = run(command, *more, "--json")
        self.assertEqual(done.returncode, 2)
        self.assertIn("nothing was checked", done.stderr)
        return json.loads(done.stdout)

    def test_bias_and_activation_come_from_a_file_unless_an_option_gives_them(self):
        table = self.folder / "layers.csv"
        table.write_text("m,n,k,bias,activation\n9,8,7,per_row,swiglu\n9,8,7,,\n")
        for options, expected in {
            "": [("per_row", "swiglu"), (None, None)],
            "--bias": [("per_column", "swiglu"), ("per_column", None)],
            "--bias none --activation silu": [(None, "silu")] * 2,
        }.items():
            rows = self.json_of(f"check --steps auto {options} --shapes", table)
            self.assertEqual([(row.get("bias"), row.get("activation")) for row in rows], expected)
            self.assertEqual({row["outcome"] for row in rows}, {"verified"})

    def test_rows_name_the_options_for_8_bits_that_make_a_difference(self):
        for options, expected in {
            "int8,fp8": [(None, None, None)] * 2,
            "int8,bf16 --scales row": [("row", None, None), (None, None, None)],
            "int8 --float-output": [(None, "f32", None)],
            "int8,fp8 --fp8-types e5m2,e4m3 --output-type f16": [(None, "f16", None), (None, "f16", "e5m2,e4m3")],
        }.items():
            rows = self.json_of(f"check --steps auto --shape 9x8x7 --precision {options}")
            self.assertEqual([(row.get("scales"), row.get("output"), row.get("types")) for row in rows], expected)
            self.assertEqual(rows[0]["outcome"], "verified")

    def test_swiglu_gets_even_shapes_by_default(self):
        for shapes in ("", "--random 10"):
            rows = self.json_of(f"check --steps cpu_eigen,gemv_warp --activation swiglu {shapes}")
            self.assertIn(("gemv_warp", "verified"), [(row["step"], row["outcome"]) for row in rows])

    def test_bench_names_the_epilogue_and_its_baseline(self):
        (entry,) = self.json_of("bench --steps cpu_eigen --shape 32 --budget 1 --bias --activation relu")["benchmarks"]
        self.assertEqual(entry["name"], "cpu_eigen/f32/32x32x32/nn/bias:per_column/activation:relu")
        self.assertEqual("(against " in entry.get("label", ""), not EMULATED)

    def test_bad_usage_names_its_cause(self):
        for command, cause in {
            "frobnicate": "frobnicate",
            "bench --bogus": "--bogus",
            "check --steps naiv": "choose from naive",
            "check --precision f8": "choose from f64",
            "check --scales column": "tensor, row, block",
            "check --steps naive --scales row": "--scales needs --precision int8 or fp8",
            "check --precision int8 --fp8-types e5m2": "--fp8-types needs --precision fp8",
            "check --precision fp8 --output-type e4m3": "choose from i32, f32",
            "check --shape 4x4": "MxNxK",
            "check --shape=-4": "whole number",
            "check --layout nn,xy": "unknown layout 'xy'",
            "check --batch 1.5": "--batch",
            "check --alpha nan": "--alpha",
            "check --bias across": "per_column, per_row",
            "check --activation gleu": "relu, gelu",
            "check --steps naive --shape 9 --activation swiglu": "even number",
            "check --inputs odd": "choose from normal",
            "check --random 10001": "at most 10000",
            "check --shapes missing.csv": "missing.csv: No such file",
            "check --shape 1000000 --steps naive": "too large for the emulator" if EMULATED else "GiB",
            "check --shape 1099511627776 --batch 1099511627776 --steps naive": "refused",
            "check --shape 8 --json /no/such/folder.json": "cannot write",
            "bench --budget 0": "--budget",
            "tune --top=-1": "--top",
        }.items():
            with self.subTest(command):
                done = run(command)
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertIn(cause, done.stderr)

    def test_list(self):
        steps = {step["name"]: step for step in self.json_of("list")}
        self.assertEqual(next(iter(steps)), "naive")
        self.assertEqual(steps["naive"]["precisions"], ["f32", "f64", "f16", "bf16"])
        self.assertEqual((steps["naive"]["op"], steps["naive"]["available"]), ("gemm", True))
        self.assertEqual(steps["cpu_eigen"]["op"], "baseline")
        self.assertEqual("cublas" in steps, not EMULATED)

    def test_device_measures_only_a_real_gpu(self):
        facts = self.json_of("device")
        self.assertEqual(facts["emulated"], EMULATED)
        self.assertEqual("device_to_device_gbps" in facts, not EMULATED)

    def test_check_takes_every_combination(self):
        rows = self.json_of(
            "check --steps naive,cpu_loop --precision f32,bf16 --shape 5x6x7 --shape 3 --layout nt,tn --batch 2"
            " --alpha 0.7 --beta -1.3"
        )
        self.assertEqual(len({(row["step"], row["precision"], row["m"], row["layout"]) for row in rows}), 16)
        self.assertEqual({(row["outcome"], row["batch"]) for row in rows}, {("verified", 2)})
        self.assertTrue(all(0 < row["share_of_bound"] <= 1 for row in rows))

    def test_empty_problems_are_right_but_get_no_time(self):
        shapes = "--steps naive --shape 0x4x4,4x4x0"
        self.assertEqual([row["outcome"] for row in self.json_of(f"check {shapes}")], ["verified"] * 2)
        self.assertEqual(self.json_of_skipped(f"bench {shapes}")["benchmarks"], [])

    def test_a_named_step_that_cannot_serve_is_shown_as_skipped(self):
        for precisions, code in {"tf32": 2, "f32,tf32": 0}.items():
            done = run(f"bench --steps naive --precision {precisions} --shape 8 --budget 1")
            self.assertEqual(done.returncode, code, done.stderr)
            self.assertRegex(done.stdout, "naive +tf32 +8x8x8 nn +skipped: has no tf32")

    def test_bench_writes_google_benchmarks_format(self):
        path = self.folder / "out.json"
        done = run("bench --steps naive,cpu_loop --shape 24x16x8 --layout nt --budget 2 --json", path)
        self.assertEqual(done.returncode, 0, done.stderr)
        report = json.loads(path.read_text())
        # The emulator's time is the CPU's, and must not pass for a kernel's.
        timed = ["cpu_loop"] if EMULATED else ["naive", "cpu_loop"]
        self.assertEqual([row["name"] for row in report["benchmarks"]], [f"{step}/f32/24x16x8/nt" for step in timed])
        self.assertLessEqual(
            {"gpu", "commit"} | (set() if EMULATED else {"driver", "cuda", "cublas"}), set(report["context"])
        )
        for row in report["benchmarks"]:
            self.assertEqual(row["time_unit"], "us")
            self.assertAlmostEqual(row["tflops"] * row["real_time"] * 1e6, 2 * 24 * 16 * 8)
            self.assertAlmostEqual(row["gbps"] * row["real_time"] * 1e3, 4 * (24 * 8 + 8 * 16 + 24 * 16))
            if not EMULATED:
                self.assertAlmostEqual(row["vs_cublas"], row["cublas_us"] / row["real_time"])

    @unittest.skipIf(EMULATED, "the emulator has no cuBLAS")
    def test_the_environment_does_not_change_the_baseline(self):
        command = "check --steps cublas --precision f64,f32,tf32 --shape 1024"
        usual = self.json_of(command)
        emulation = {"CUBLAS_EMULATE_SINGLE_PRECISION": "1", "CUBLAS_EMULATE_DOUBLE_PRECISION": "1"}
        for settings in (
            {"NVIDIA_TF32_OVERRIDE": "0"},
            {"NVIDIA_TF32_OVERRIDE": "1"},
            {**emulation, "CUBLAS_EMULATION_STRATEGY": "eager"},
        ):
            with self.subTest(settings), mock.patch.dict(os.environ, settings):
                self.assertEqual(self.json_of(command), usual)  # the errors too, which tell the arithmetic

    def test_tune_marks_one_default(self):
        rows = self.json_of("tune --steps pipelined --shape 40x50x60 --top 1")
        self.assertEqual([row["rank"] for row in rows], list(range(1, len(rows) + 1)))
        self.assertEqual(sum(row["default"] for row in rows), 1)
        self.assertEqual({"time_us" in row for row in rows}, {not EMULATED})
        self.assertTrue(all(f"{row['block_m']}x{row['block_n']}" in row["plan"] for row in rows))

    def test_names_stay_text(self):
        path = self.folder / "shapes.csv"
        path.write_bytes(b'm,n,k,name\n2,3,4,"=a""b\\ {} %s \xe9\x1b[2J"\n')
        shown = '=a"b\\ {} %s \ufffd [2J'
        command = "--steps cpu_loop --shapes"
        self.assertIn(shown, run(f"check {command}", path).stdout)
        self.assertEqual(self.json_of(f"check {command}", path)[0]["name"], '=a"b\\ {} %s \ufffd\x1b[2J')
        self.assertTrue(self.json_of(f"bench --budget 1 {command}", path)["benchmarks"][0]["name"].endswith(shown))

    def test_bad_input_loses_no_file(self):
        path = self.folder / "shapes.csv"
        path.write_text("m,n,k\n1,2,3\n")
        self.assertEqual(run("bench --shapes", path, "--json", path).returncode, 2)
        self.assertEqual(run("bench --shape 4x4 --json", path).returncode, 2)
        self.assertEqual(path.read_text(), "m,n,k\n1,2,3\n")

    def test_shipped_suites_are_read_whole(self):
        for path in (SUITES / "models.csv", SUITES / "awkward.csv"):
            rows = self.json_of_skipped("check --steps naive --precision tf32 --shapes", path)  # no work is done
            self.assertEqual(
                [row["name"] for row in rows], [line.split(",")[-1] for line in path.read_text().split()[1:]]
            )

    def problems_in(self, table, options=""):
        rows = self.json_of(f"check --steps naive {options} --shapes", table)
        self.assertEqual({row["outcome"] for row in rows}, {"verified"})
        keys = ("precision", "m", "n", "k", "layout", "batch", "d", "output", "alpha", "beta", "lda")
        return [" ".join(str(row[key]) for key in keys if key in row) for row in rows]

    def test_other_tools_tables_run_as_they_say(self):
        for name, problems in {
            "cutlass_profiler.csv": ["f32 32 32 64 tn 3 t 1.0", "bf16 68 64 32 nt 1 t", "f16 68 64 32 tt 1 t"],
            "hipblaslt_bench.csv": ["f32 96 8 64 nt 1 t"],
            "markdown_table.md": ["f16 54 16 32 nn 1"],
        }.items():
            self.assertEqual(self.problems_in(TABLES / name), problems)
        done = run("check --steps naive --shapes", TABLES / "markdown_table.md")
        self.assertIn("markdown_table.md: columns passed over: Provider, Runtime(ms)\n", done.stderr)

    def test_options_override_a_table_and_results_say_what_ran(self):
        path = self.folder / "shapes.csv"
        path.write_text("m,n,k,dtype,out_dtype,alpha,beta,lda,order\n4,5,6,f16,f32,2,0.5,9,col\n1,2,3\n")
        self.assertEqual(self.problems_in(path), ["f32 1 2 3 nn 1", "f16 4 5 6 tt 1 t f32 2.0 0.5 9"])
        overridden = self.problems_in(path, "--precision f64 --alpha 1 --beta 0 --layout nn")
        self.assertEqual(overridden, ["f64 4 5 6 nn 1 t", "f64 1 2 3 nn 1"])
        self.assertIn("4x5x6 tt d=t output=f32 alpha=2 beta=0.5 lda=9", run("check --shapes", path).stdout)
        entry = self.json_of("bench --steps cpu_loop --budget 1 --shapes", path)["benchmarks"][-1]
        self.assertEqual(entry["name"], "cpu_loop/f16/4x5x6/tt/d:t/output:f32/alpha:2/beta:0.5/lda:9")

    def test_random_shapes_follow_the_seed(self):
        def draw(seed):
            return self.json_of_skipped(f"check --steps naive --precision tf32 --random 12 --seed {seed}")

        self.assertEqual(len(draw(1)), 12)
        self.assertEqual(draw(1), draw(1))
        self.assertNotEqual(draw(1), draw(2))


if __name__ == "__main__":
    if "no usable NVIDIA GPU" in run("check --steps naive --shape 1").stderr:
        sys.exit(77)  # ctest counts this as skipped
    unittest.main()
