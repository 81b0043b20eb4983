"""Files as users write them: `check --kernel` passes each right one, and names the cause in each wrong one."""

import unittest

from support import KERNELS, CourseTest, place_of

# What the output must say. @TEXT@ stands for the file's name and the line that holds TEXT.
WORDS = {
    "right_arch_guard": [],
    "right_cublas_include": [],
    "right_half_accumulator": ["accumulates in FP16"],
    "right_inline_ptx": [],
    "right_own_main": [],
    "right_pipeline_intrinsics": [],
    "right_times_itself": ["say nothing about a GPU"],
    "right_two_barrier_sites": ["warning", "@__syncthreads@"],
    "wrong_alpha_times_c": ["that of alpha = -2 and beta = -1"],
    "wrong_computes_nothing": ["no thread stored anything"],
    "wrong_endless_loop": ["endless loop", "@i += 0@"],
    "wrong_host_loop": ["host", "@s +=@", "GPU memory"],
    "wrong_ignores_scalars": ["that of alpha = 1 and beta = 0"],
    "wrong_no_second_barrier": ["@left[y][x] =@", "@sum +=@", "next turn"],
    "wrong_no_second_barrier_deep": ["@sum +=@", "next turn"],
    "wrong_own_array_overrun": ["@part[r * S + s] +=@", "local array"],
    "wrong_split_k_race": ["@needs atomicAdd@", "write", "read", "use atomicAdd"],
    "wrong_sum_unset": ["Start each sum at 0"],
    "wrong_swapped_grid": ["x and y look swapped"],
}


class Verdicts(CourseTest):
    def test_every_file_has_a_verdict(self):
        self.assertEqual({file.stem for file in KERNELS.glob("[rw]*_*.cu")}, set(WORDS))

    def test_check(self):
        for name, words in WORDS.items():
            with self.subTest(name):
                file = KERNELS / f"{name}.cu"
                done = self.gemmsteps("check", "--kernel", file)
                output = " ".join((done.stdout + done.stderr).split())
                self.assertEqual(done.returncode, int(name.startswith("wrong")), output)
                for word in words:
                    self.assertIn(place_of(word.strip("@"), file) if word.startswith("@") else word, output)
                self.assertNotIn("no barrier comes between", output)

    def test_explain_names_the_same_cause(self):
        done = self.gemmsteps("explain", "--kernel", KERNELS / "wrong_swapped_grid.cu", "--shape", "32x64x16")
        self.assertEqual(done.returncode, 1)
        self.assertIn("x and y look swapped", " ".join(done.stderr.split()))

    def test_a_trace_runs_up_to_the_fault(self):
        done = self.gemmsteps("explain", "--kernel", KERNELS / "wrong_no_second_barrier.cu", "--thread", 0)
        self.assertEqual(done.returncode, 1)
        self.assertIn("A[0, 0]", done.stdout)
        self.assertIn("race", done.stderr)


if __name__ == "__main__":
    unittest.main()
