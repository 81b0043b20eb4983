"""`estimate`, through the program that $GEMMSTEPS names."""

import json
import os
import re
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAM = os.environ["GEMMSTEPS"]
LADDER = ROOT / "bench/results/ladder.json"


def gemmsteps(*arguments):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)


def compare(*paths):
    command = [ROOT / "scripts/compare_estimates", *paths, "--program", PROGRAM]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Estimate(unittest.TestCase):
    def records(self, *arguments):
        done = gemmsteps("estimate", *arguments, "--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def test_the_ladder_meets_its_recorded_times(self):
        done = compare(LADDER, LADDER.with_name("ladder_shapes.json"))
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_the_comparison_fails_on_other_times(self):
        rows = [row for row in json.loads(LADDER.read_text())["benchmarks"] if row["name"].startswith("coalesced/")]
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump({"benchmarks": [row | {"real_time": 3 * row["real_time"]} for row in rows]}, file)
            file.flush()
            done = compare(file.name)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("0 of 1 within a factor of 1.5", done.stdout)

    def test_each_limit_is_named(self):
        limits = {"naive": "L1", "per_column": "latency", "shared_tile": "shared memory", "pipelined": "issue rate"}
        limits |= {"auto": "tensor cores", "gemv_warp": "DRAM"}
        records = self.records("--steps", ",".join(limits))
        self.assertEqual({record["step"]: record["limit"] for record in records}, limits)

    def test_bytes_take_less_time_than_halves(self):
        for halves, step, *options in [
            ("mma_sync", "mma_int8"),
            ("wgmma_specialized", "wgmma_fp8", "--scales", "none", "--float-output"),
        ]:
            problem = ["--shape", "2048x2048x4096"]
            (slow,) = self.records("--steps", halves, *problem)
            (fast,) = self.records("--steps", step, *problem, "--layout", "nt", *options)
            self.assertTrue(0.45 < fast["estimated_us"] / slow["estimated_us"] < 0.9, (slow, fast))

    def test_bank_conflicts_cost_time(self):
        (padded,), (plain,) = (self.records("--kernel", HERE / "tiled.cu", f"-DPADDING={n}") for n in (1, 0))
        self.assertGreater(plain["estimated_us"], 3 * padded["estimated_us"])
        self.assertEqual(plain["limit"], "shared memory")
        self.assertEqual(padded["occupancy"], 1)
        self.assertAlmostEqual(padded["waves"], 128 * 128 / (2 * 132), 2)

    def test_a_fault_in_a_sampled_block_gets_its_line_and_no_estimate(self):
        done = gemmsteps("estimate", "--kernel", HERE / "tiled.cu", "-DSHIFT=1", "--json")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("tiled.cu:18", done.stderr)
        self.assertNotIn("estimated_us", json.loads(done.stdout)[0])

    def test_bulk_copies_by_every_lane_cost_more_than_plain_loads(self):
        bulk, plain = self.records("--kernel", HERE / "barrier_loop.cu", "--kernel", HERE / "tiled.cu", "--shape", 32)
        self.assertGreater(bulk["estimated_us"], plain["estimated_us"] + 0.5)  # the loop over lanes takes 0.37

    def test_a_race_does_not_cost_the_estimate(self):
        racing = ("--kernel", HERE / "tiled.cu", "-DRACES")
        self.assertIn("race", gemmsteps("check", *racing, "--shape", 64).stderr)
        self.assertEqual(self.records(*racing)[0]["limit"], "shared memory")

    def test_a_long_loop_around_an_mbarrier_is_followed_to_its_end(self):
        short, long = self.records("--kernel", HERE / "barrier_loop.cu", "--shape", "1024x1024x4096,1024x1024x8192")
        self.assertAlmostEqual(long["estimated_us"] / short["estimated_us"], 2, delta=0.1)

    def test_the_main_job_shows_the_estimates_of_the_command(self):
        column = re.compile(r"^(\w+) .* ~(\S+ \w?s) ", re.MULTILINE)
        shown = dict(column.findall(gemmsteps().stdout))
        # The main job does without ptxas for all of these but the first.
        steps = ["wgmma_tma", "wgmma_specialized", "wgmma_overlapped", "split_bf16x6", "split_fp16x3", "auto"]
        estimated = dict(column.findall(gemmsteps("estimate", "--steps", ",".join(steps)).stdout))
        self.assertEqual({step: shown[step] for step in steps}, estimated)

    def test_loops_beyond_the_trace_are_counted_in_little_memory(self):
        short, long = self.records("--steps", "coalesced", "--shape", "8192x8192x8192,8192x8192x32768")
        self.assertAlmostEqual(long["estimated_us"] / short["estimated_us"], 4, delta=0.3)
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 1 << 20)  # the operands have 2 GiB

    def test_nothing_is_faster_than_memory(self):
        for record in self.records("--steps", "gemv_warp,gemv_split", "--precision", "bf16"):
            self.assertGreater(record["estimated_us"], 2 * 8192 * 8192 / 3352e3)

    def test_estimates_repeat_exactly(self):
        arguments = ("--steps", "auto", "--precision", "f32,bf16", "--shape", "1000x777x515")
        self.assertEqual(self.records(*arguments), self.records(*arguments))

    def test_other_cards_have_their_own_rates_and_are_not_validated(self):
        (h100,), (h200,) = (self.records("--steps", "gemv_warp", "--card", card) for card in ("h100", "H200"))
        self.assertEqual([h100["validated"], h200["validated"]], [True, False])
        self.assertLess(h200["estimated_us"], 0.9 * h100["estimated_us"])
        done = gemmsteps("estimate", "--steps", "naive,wgmma_tma", "--card", "rtx 4090", "--shape", 1024)
        self.assertRegex(done.stdout, "^Estimates for the .*RTX 4090.*H100 only, not on this card")
        self.assertIn("skipped: needs a Hopper GPU", done.stdout)
        done = gemmsteps("estimate", "--card", "voodoo")
        self.assertEqual(done.returncode, 2)
        self.assertIn("h100, h200, t4", done.stderr)

    def test_named_cards_have_their_published_peaks(self):
        for card, f32, f16 in [("t4", 8.1, 65), ("gtx1660", 5.0, 0), ("a100", 19.5, 312), ("rtx4090", 82.6, 165.2)]:
            facts = json.loads(gemmsteps("device", "--card", card, "--json").stdout)
            self.assertAlmostEqual(facts["peak_cuda_cores_f32_tflops"], f32, delta=0.1)
            self.assertAlmostEqual(facts.get("peak_tensor_cores_f16_tflops", 0), f16, delta=0.5)
        self.assertEqual(json.loads(gemmsteps("device", "--json").stdout)["peak_memory_gbps"], 3352)

    def test_speed_points_need_no_gpu(self):
        solutions = list((ROOT / "kernels/exercises/solutions").glob("*_shared_tile.cu"))
        if not solutions:
            self.skipTest("the model solutions were removed")
        done = gemmsteps("grade", "shared_tile", solutions[0], "--estimate-speed", "--time-limit", 300, "--json")
        (grade,) = json.loads(done.stdout)
        self.assertEqual((grade["score"], grade["max_score"]), (120, 120))
        self.assertIn("Estimated for the H100", grade["tests"][-1]["output"])


if __name__ == "__main__":
    unittest.main()
