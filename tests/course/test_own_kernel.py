"""--kernel, on the emulator or on a GPU."""

import json
import re
import unittest

from support import (
    EMULATED,
    EXERCISES,
    KERNELS,
    CourseTest,
    edited,
    main_if_there_is_a_device,
    needs_solutions,
    solution_of,
)

TEXTBOOK = KERNELS / "textbook.cu"
EXAMPLE = re.search(r"```cpp\n(.*?)```", (EXERCISES.parents[1] / "docs/own-kernel.md").read_text(), re.DOTALL)[1]


class OwnKernel(CourseTest):
    def check(self, file, options, code=0):
        done = self.gemmsteps("check", "--kernel", file, *options.split(), "--json")
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def test_the_manuals_example_is_a_step_beside_others(self):
        file = self.write('my "kernel" $HOME.cu', EXAMPLE)
        rows = self.check(file, "--steps naive --shape 33x17x9,1x5x3,5x1x1 --layout nn,nt")
        own = {(row["m"], row["layout"]): row for row in rows if row["step"] == file}
        self.assertEqual([own[m, "nn"]["outcome"] for m in (33, 1, 5)], 3 * ["verified"])
        self.assertEqual((own[33, "nt"]["outcome"], own[33, "nt"]["plan"]), ("verified", "own file on copies"))
        self.assertEqual(len(rows), 12)

    def test_textbook_cuda_with_scalars_and_a_batch(self):
        for scalars in ("--alpha 2 --beta 0.5 --batch 3", "--beta 0"):
            (row,) = self.check(TEXTBOOK, f"--shape 35x18x21 {scalars}")
            self.assertEqual(row["outcome"], "verified", row)

    def test_a_file_in_int8(self):
        rows = self.check(KERNELS / "int8.cu", "--shape 33x17x9 --layout nt,tn")
        self.assertEqual({(row["precision"], row["outcome"]) for row in rows}, {("int8", "verified")})
        self.assertEqual([row["plan"] for row in rows], ["own file", "own file on copies"])
        (row,) = self.check(KERNELS / "int8.cu", "--shape 33x17x9 --scales row --output-type bf16 --bias --batch 2")
        self.assertEqual(row["outcome"], "verified")

    def test_a_file_in_fp8_with_scales_in_blocks(self):
        options = "--shape 5x130x140 --scales block"
        (row,) = self.check(KERNELS / "fp8.cu", options + " --batch 2")
        self.assertEqual((row["precision"], row["plan"], row["outcome"]), ("fp8", "own file", "verified"))
        wrong = edited((KERNELS / "fp8.cu").read_text(), ("a_scales != nullptr", "k < 0"))
        (row,) = self.check(self.write("unscaled.cu", wrong), options, code=1)
        self.assertEqual(row["outcome"], "failed")
        if EMULATED:  # a GPU's verdict has a cause only where the emulator is built too
            self.assertEqual(row["diagnosis"], "ignores_scales")

    @unittest.skipUnless(EMULATED, "the step needs Hopper")
    def test_fp8_sums_that_are_never_promoted_fail(self):
        text = edited(
            (EXERCISES.parent / "gemm/25_wgmma_fp8.cu").read_text(),
            ("float sums[kScaleBlock / 2];", "auto& sums = reinterpret_cast<float(&)[64]>(totals[64 * j]);"),
            ("/*accumulate=*/kk > 0", "true"),
            ("+= of_rows[i / 2 % 2] * of_blocks[j] * sums[i]", "+= 0"),
        )
        short, long = self.check(self.write("raw.cu", text), "--shape 8x8x128,8x8x4096 --inputs positive", code=1)
        self.assertEqual((short["outcome"], long["outcome"]), ("verified", "failed"))
        self.assertIn("on random inputs", long["note"])

    def test_bench(self):
        done = self.gemmsteps("bench", "--kernel", TEXTBOOK, "--shape", 48, "--budget", 5)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"textbook\.cu +f32 +48x48x48 nn +" + ("-" if EMULATED else r"\d"))

    def test_a_column_major_file_in_double_with_a_header_beside_it(self):
        self.write("number.h", "using Number = double;\n")
        swaps = [("row * k + i", "i * m + row"), ("i * n + col", "col * k + i"), ("row * n + col", "col * m + row")]
        text = '#include "number.h"\n#define GEMM_LAYOUT "ttt"\n' + edited(EXAMPLE, ("float", "Number"), *swaps)
        (row,) = self.check(self.write("blas.cu", text), "--shape 33x17x9")
        self.assertEqual((row["precision"], row["layout"], row["outcome"]), ("f64", "tt", "verified"))

    @needs_solutions
    def test_a_file_says_what_it_serves(self):
        rows = self.check(solution_of("wmma_f16"), "--shape 32,33")
        self.assertEqual({(row["precision"], row["outcome"]) for row in rows}, {("f16", "verified")})
        self.assertEqual([row["plan"].endswith("on copies") for row in rows], [False, True])
        rows = self.check(solution_of("gemv"), "")
        self.assertEqual({(row["n"], row["outcome"]) for row in rows}, {(1, "verified")})

    def test_the_launcher_serves_what_a_file_does_not_take(self):
        macros = '#define GEMM_LAYOUT "ntt"\n#define GEMM_PADDING 3\n#define GEMM_MULTIPLE 5\n'
        swaps = [("row * k + i", "row * (k + 3) + i"), ("i * n + col", "col * (k + 3) + i")]
        text = macros + edited(EXAMPLE, *swaps, ("row * n + col", "col * (m + 3) + row"))
        rows = self.check(
            self.write("mine.cu", text), "--shape 33x17x9 --layout nn,nt,tn --alpha 2 --beta -1 --batch 2"
        )
        self.assertEqual([row["outcome"] for row in rows], 3 * ["verified"])

    def test_a_16_bit_result_is_never_rounded_twice(self):
        in_f32 = ("a[row * k + i] * b[i * n + col]", "float(a[row * k + i]) * float(b[i * n + col])")
        text = "#include <cuda_fp16.h>\n" + edited(EXAMPLE, ("float*", "half*"), in_f32)
        (row,) = self.check(self.write("mine.cu", text), "--shape 8 --beta 1", code=2)
        self.assertIn("takes no alpha and beta", row["note"])

    def test_a_wrong_file_fails(self):
        (row,) = self.check(self.write("wrong.cu", edited(EXAMPLE, ("i = 0", "i = 1"))), "--shape 20", code=1)
        self.assertIn("400 of 400 wrong", row["note"])

    def test_a_hopper_kernel_with_our_ptx_functions_and_the_driver_api(self):
        if self.gemmsteps("check", "--steps", "wgmma_tma", "--shape", 1).returncode == 2:
            self.skipTest("this card has no TMA")
        (row,) = self.check(KERNELS / "tma.cu", "--shape 64x96x128")
        self.assertEqual(row["outcome"], "verified")

    def test_the_default_problems_and_random_ones_follow_the_multiples(self):
        macros = "#define GEMM_MULTIPLE 16\n#define GEMM_MULTIPLE_N 48\n#define GEMM_MULTIPLE_K 5\n"
        file = self.write("mine.cu", macros + EXAMPLE)
        sizes = [(row["m"], row["n"], row["k"]) for row in self.check(file, "")]
        self.assertEqual([size.index(max(size)) for size in sizes[:3]], [0, 1, 2])
        self.assertEqual({len(set(size)) for size in sizes}, {3})
        self.assertGreater(sizes[2][2], 16 * 64)
        sizes += [(row["m"], row["n"], row["k"]) for row in self.check(file, "--random 3 --layout nn")]
        self.assertEqual({(m % 16, n % 48, k % 5) for m, n, k in sizes}, {(0, 0, 0)})

    def test_ignored_leading_dimensions_fail(self):
        text = edited(TEXTBOOK.read_text(), ("a[row * lda", "a[row * k"))
        failed = [row for row in self.check(self.write("mine.cu", text), "", code=1) if row["outcome"] == "failed"]
        self.assertEqual(len(failed), 1)
        self.assertGreater(failed[0]["lda"], failed[0]["k"])

    def test_a_file_that_was_never_run_does_not_pass(self):
        file = self.write("mine.cu", EXAMPLE)
        for others in ([], ["--steps", "naive"]):
            done = self.gemmsteps("check", "--kernel", file, "--shape", 20, "--precision", "f64", *others)
            self.assertEqual(done.returncode, 2)
            self.assertIn("nothing was checked", done.stderr)

    def test_fp16_sums_are_told_from_fp16_arithmetic_beside_them(self):
        text = "#include <cuda_fp16.h>\n" + edited(EXAMPLE, ("float*", "half*"))
        in_f32 = [("a[row * k + i] * b[i * n + col]", "float(a[row * k + i]) * float(b[i * n + col])")]
        in_f32 += [("= sum;", "= __hadd(half(sum), half(float(m < 0)));")]
        in_f16 = [("float sum", "half sum")]
        for edits, code, accumulator in [
            (in_f32, 0, None),
            (in_f16, 0, "f16"),
            ([*in_f16, ("i = 0", "i = 1")], 1, None),
        ]:
            (row,) = self.check(self.write("mine.cu", edited(text, *edits)), "--shape 16x24x4096", code)
            self.assertEqual(row.get("accumulator"), accumulator)

    def test_folders_macros_and_flags(self):
        (self.folder / "my headers").mkdir()
        self.write("my headers/first.h", "constexpr int kFirst = FIRST + SECOND;\n")
        file = self.write("mine.cu", "#include <first.h>\n" + edited(EXAMPLE, ("i = 0", "i = kFirst")))
        options = ["-I", "my headers", "-DFIRST=2", "--nvcc-flag=-DSECOND=-2"]
        done = self.gemmsteps("check", "--kernel", file, "--shape", 8, *options)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_suggested_wrapper_works(self):
        kernel = EXAMPLE[: EXAMPLE.index("// C = A * B")]
        message = self.gemmsteps("check", "--kernel", self.write("mine.cu", kernel)).stderr
        self.check(self.write("mine.cu", kernel + message.split("\n\n")[-1]), "--shape 33x17x9")

    def test_host_code_that_gives_up_costs_only_its_row(self):
        stops = "if (m == 1) exit(0); assert(m != 2); if (m == 3) throw 3; if (m == 4) *(volatile int*)0 = 1;"
        text = "#include <cassert>\n" + edited(EXAMPLE, ("const dim3 block(", stops + " const dim3 block("))
        rows = self.check(self.write("mine.cu", text), "--shape 1,2,3,4,5", code=1)
        self.assertEqual([row["outcome"] for row in rows], 4 * ["failed"] + ["verified"])
        line = text[: text.index(stops)].count("\n") + 1
        for row in (rows[0], rows[1], rows[3]):
            self.assertIn(f"mine.cu:{line}", row["note"])

    def test_bad_files_get_a_clear_error(self):
        for text, cause in {
            edited(EXAMPLE, ("void gemm(", "void run(")): "void gemm(int m, int n, int k, const float* a",
            "__global__ void gemm(int m, int n, int k, float* a, float* b, float* c) {}": "gemm is a kernel here",
            '\n#include "no such header.cuh"\n': "bad.cu:2",
            '#define GEMM_LAYOUT "rows"\n' + EXAMPLE: "GEMM_LAYOUT must",
            "#define GEMM_ALIGNMENT 24\n" + EXAMPLE: "GEMM_ALIGNMENT must",
        }.items():
            with self.subTest(cause):
                done = self.gemmsteps("check", "--kernel", self.write("bad.cu", text))
                self.assertEqual(done.returncode, 2)
                self.assertIn(cause, done.stderr)
        self.assertIn("No such file", self.gemmsteps("check", "--kernel", "missing.cu").stderr)
        self.assertIn("would overwrite", self.gemmsteps("check", "--kernel", "bad.cu", "--json", "bad.cu").stderr)

    @unittest.skipUnless(EMULATED, "only the emulator counts, and names lines")
    def test_explain_and_faults_point_into_the_file(self):
        file = self.write("mine.cu", EXAMPLE)
        line = EXAMPLE[: EXAMPLE.index("sum +=")].count("\n") + 1
        counts = json.loads(self.gemmsteps("explain", "--kernel", file, "--shape", 32, "--json").stdout)
        self.assertEqual(counts["global_load_sectors_per_request"], 2)  # two rows of A; 16 floats of B
        self.assertEqual(counts["launches"][0]["lines"][0]["line"], line)
        self.write(file, edited(EXAMPLE, ("block(16, 16)", "block(64, 64)")))
        self.assertIn("1024 threads", self.check(file, "--shape 32", code=1)[0]["note"])
        self.write(file, edited(EXAMPLE, ("i < k", "i <= k")))
        self.assertIn(f"mine.cu:{line},", self.check(file, "--shape 4", code=1)[0]["note"])
        self.assertEqual(sorted(access["array"] for access in counts["launches"][0]["lines"]), ["A", "B", "D"])

    @unittest.skipUnless(EMULATED, "only the emulator counts")
    def test_16_bit_shared_loads_merge_in_fours_as_ptxas_merges_them(self):
        zeros = """__shared__ short zeros[256][8];
        for (int i = 0; i < 8; ++i) zeros[threadIdx.y * 16 + threadIdx.x][i] = m < 0;
        __syncthreads();
        float sum = 0;
        for (int i = 0; i < 8; ++i) sum += zeros[threadIdx.x][i];"""
        file = self.write("mine.cu", edited(EXAMPLE, ("float sum = 0;", zeros)))
        counts = json.loads(self.gemmsteps("explain", "--kernel", file, "--shape", 16, "--json").stdout)
        self.assertEqual(counts["shared_load_requests"], 8 * 2)  # warps, and loads of 8 bytes

    @unittest.skipUnless(EMULATED, "a GPU has these")
    def test_what_the_emulator_lacks_is_named_with_its_line_but_only_if_it_is_reached(self):
        call = "cublasHandle_t handle; if (m == 7) cublasCreate(&handle);"
        text = "#include <cublas_v2.h>\n" + edited(EXAMPLE, ("const dim3 block(", call + " const dim3 block("))
        rows = self.check(self.write("mine.cu", text), "--shape 8,7", code=2)
        self.assertEqual([row["outcome"] for row in rows], ["verified", "refused"])
        line = text[: text.index(call)].count("\n") + 1
        self.assertRegex(rows[1]["note"], rf"does not model cublasCreate\w*, which is called at mine\.cu:{line}$")


if __name__ == "__main__":
    main_if_there_is_a_device()
