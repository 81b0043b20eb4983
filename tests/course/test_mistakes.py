"""Typical mistakes, each made by an edit to a model solution, get the right diagnosis."""

import unittest

from support import CourseTest, edited, needs_solutions, solution_of

LAUNCH = "multiply<<<grid, block>>>(m, n, k, a, b, c);"
ON_HOST = """for (int row = 0; row < m; ++row) for (int col = 0; col < n; ++col) {
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = sum;
}"""
FIRST_BARRIER = "__syncthreads();\n    for (int i"
WIDE_BLOCK = ("block(TILE, TILE)", "block(2 * TILE, TILE / 2)")
REGISTERS = "a_values[r] * b_values[s]"
FROM_TILES = "a_tile[y + r * kSide][i] * b_tile[i][x + s * kSide]"
# The kernel reads all of A and B, and writes all of C, but multiplies nothing.
COPY = """using Input = const volatile float*;
__global__ void copy(int m, int n, int k, Input a, Input b, float* from, float* c) {
  const int row = blockIdx.y * TILE + threadIdx.y, col = blockIdx.x * TILE + threadIdx.x;
  if (row >= m || col >= n) return;
  for (int i = 0; i < k; ++i) [[maybe_unused]] float read = a[row * k + i] + b[i * n + col];
  c[row * n + col] = from[row * n + col];
}
void gemm"""
ON_COPIES = f"""float *left = new float[m * k], *right = new float[k * n], *product = new float[m * n], *from;
cudaMemcpy(left, a, 4 * m * k, cudaMemcpyDefault);
cudaMemcpy(right, b, 4 * k * n, cudaMemcpyDefault);
{{ float *a = left, *b = right, *c = product; {ON_HOST} }}
cudaMalloc(&from, 4 * m * n);
cudaMemcpy(from, product, 4 * m * n, cudaMemcpyDefault);
copy<<<grid, block>>>(m, n, k, a, b, from, c);"""

# name: (exercise, diagnosis, words of the message, edits...)
MISTAKES = {
    "no_guard": ("per_element", "out_of_bounds", "need a guard", ("if (row >= m || col >= n) return;", "")),
    "off_by_one": ("per_element", "out_of_bounds", "B has 160 rows", ("i < k;", "i <= k;")),
    "grid_rounded_down": ("per_element", "unwritten", "Round the grid up", ("(n + TILE - 1) / TILE", "n / TILE")),
    "grid_transposed": (
        "row_major",
        "unwritten",
        "(4, 6, 1) and the block (16, 16, 1).\nOther blocks had nothing to do, so the grid's x and y look swapped",
        ("(n + T", "(M + T"),
        ("(m + T", "(n + T"),
        ("(M", "(m"),
    ),
    "grid_too_large": ("launch_geometry", "idea_not_used", "nothing: 4", ("(n + TILE - 1) / TILE", "n / TILE + 1")),
    "one_block_for_all": ("per_row", "bad_launch", "1024 threads", ("block = 64", "block = m")),
    "b_transposed": ("per_element", "wrong_layout", "B has 160 rows", ("at(GEMM_LAYOUT[1]", "at('t'")),
    "row_major_habit": (
        "column_major",
        "wrong_layout",
        "column-major",
        ("col * (m + GEMM_PADDING) + row", "row * n + col"),
    ),
    "wrong_stride": ("row_major", "out_of_bounds", "outside C", ("(n + GEMM_PADDING)", "(n + 1)")),
    "sum_never_set": ("per_element", "unset_sum", "Start each sum at 0", ("float sum = 0;", "float sum;")),
    "integer_sum": ("per_element", "imprecise", "not in int", ("float sum = 0;", "int sum = 0;")),
    "adds_to_c": ("per_element", "reads_output", "garbage", ("] = sum;", "] += sum;")),
    "atomic_adds_to_c": (
        "per_element",
        "reads_output",
        "Clear it first",
        ("c[at('n', row, col, m, n)] = sum;", "atomicAdd(&c[row * n + col], sum);"),
    ),
    "stores_far_past_c": (
        "per_element",
        "out_of_bounds",
        "C has 64 rows",
        ("at('n', row, col, m, n)", "row * k + col"),
    ),
    "block_of_another_shape": ("per_element", "unwritten", "Along each axis", WIDE_BLOCK),
    "block_wider_than_tile": ("per_element", "unwritten", "written twice", WIDE_BLOCK, ("blockDim.x", "TILE")),
    "dynamic_shared_in_elements": (
        "shared_tile",
        "out_of_bounds",
        "counts bytes",
        ("__shared__ float a_tile[TILE][TILE], b", "extern __shared__ float a_tile[][TILE]; __shared__ float b"),
        ("<<<grid, block>>>", "<<<grid, block, TILE * TILE>>>"),
    ),
    "overwrites_sum": ("per_element", "missing_terms", "only the last 1 of", ("sum +=", "sum =")),
    "last_tile_dropped": ("shared_tile", "missing_terms", "only the first", ("k0 < k;", "k0 + TILE <= k;")),
    "no_first_barrier": ("shared_tile", "race", "after it is filled", (FIRST_BARRIER, "for (int i")),
    "tile_half_filled": ("shared_tile", "unset_shared", "store 0", ("b_tile[y][x] =", "if (y < 8) b_tile[y][x] =")),
    "no_second_barrier": ("shared_tile", "race", "mine.cu:", ("__syncthreads();\n  }", "}")),
    "early_return": (
        "shared_tile",
        "divergent_barrier",
        "return early",
        ("float sum", "if (row >= m) return; float sum"),
    ),
    "tile_indexed_by_row": ("shared_tile", "out_of_bounds", "shared array", ("a_tile[y][i]", "a_tile[row][i]")),
    "no_register_reuse": (
        "register_tile",
        "idea_not_used",
        "local arrays",
        (REGISTERS, FROM_TILES),
        ("__shared__", "volatile __shared__"),
    ),
    "c_indexed_by_m": ("per_element", "global_race", "indices collide", ("at('n', row, col, m, n)", "row * m + col")),
    "a_indexed_by_n": ("per_element", "wrong_stride", "A with n = 96", ("row, i, m, k)", "row, i, m, n)")),
    "k_past_256_ignored": ("per_element", "missing_terms", "first 256 of", ("i < k;", "i < min(k, 256);")),
    "lanes_add_to_y": (
        "gemv",
        "global_race",
        "atomicAdd",
        ("distance = 16", "distance = 0"),
        ("if (threadIdx.x == 0) y[row] = sum;", "y[row] += sum;"),
        ("  multiply<<<", "  cudaMemset(y, 0, 4 * m);\n  multiply<<<"),
    ),
    "loop_never_ends": ("per_element", "timeout", "mine.cu:", ("++i", "i += 0")),
    "on_host_and_copied": ("per_element", "host_compute", "on the host", (LAUNCH, ON_COPIES), ("void gemm", COPY)),
    "on_host": ("shared_tile", "host_compute", "on the host", (LAUNCH, ON_HOST)),
    "on_host_with_decoy": (
        "shared_tile",
        "host_compute",
        "on the host",
        (LAUNCH, LAUNCH.replace("k,", "0,") + ON_HOST),
    ),
    "copies_as_if_from_host": (
        "per_element",
        "cuda_error",
        "already",
        (LAUNCH, "cudaMemcpy(c, a, 1 << 20, cudaMemcpyDefault);"),
    ),
    "syntax_error": ("per_element", "compile_error", "mine.cu:", ("float sum = 0;", "float sum = 0")),
    "argument_forgotten": ("per_element", "compile_error", "too few arguments", ("a, b, c);", "a, b);")),
    "brace_forgotten": ("per_element", "compile_error", "Is a } or", ("a, b, c);\n}", "a, b, c);")),
    "too_much_shared": (
        "shared_tile",
        "compile_error",
        "too much shared",
        ("a_tile[TILE][TILE]", "a_tile[TILE][9999]"),
    ),
    "host_function_in_kernel": ("per_element", "compile_error", "__host__ function", ("__device__ int at", "int at")),
    "global_forgotten": ("per_element", "compile_error", "start with __global__", ("__global__ ", "")),
    "launch_as_a_call": ("shared_tile", "compile_error", "Launch a kernel with", ("<<<grid, block>>>", "")),
    "function_renamed": ("per_element", "missing_function", "void gemm(int m, int n, int k", ("void gemm", "void run")),
    "wmma_stride": ("wmma_f16", "illegal_instruction", "multiple of 8", ("+ row), lda)", "+ row), lda - 1)")),
}


@needs_solutions
class Mistakes(CourseTest):
    def test_each_gets_its_diagnosis(self):
        for name, (exercise, diagnosis, words, *edits) in MISTAKES.items():
            with self.subTest(name):
                grade = self.grade(exercise, edited(solution_of(exercise).read_text(), *edits))
                self.assertEqual(grade["diagnosis"], diagnosis, grade["words"])
                self.assertIn(words, grade["words"])
                self.assertNotIn("host/", grade["words"])  # no trail through the project's headers
                self.assertEqual(grade["score"], 40 if diagnosis == "idea_not_used" else 0)

    def test_files_that_compile_to_the_same_loads_score_the_same(self):
        grade = self.grade("register_tile", edited(solution_of("register_tile").read_text(), (REGISTERS, FROM_TILES)))
        self.assertEqual(grade["score"], 100, grade["words"])

    def test_the_answer_to_another_exercise_lacks_the_idea(self):
        for exercise, answer, words in [
            ("shared_tile", "per_element", "global memory: 1, but it must be at least 12"),
            ("per_column", "per_row", "columns of C per thread: 96"),
            ("wmma_tf32", "per_element", "tensor cores: 0"),
        ]:
            with self.subTest(exercise):
                grade = self.grade(exercise, solution_of(answer).read_text())
                self.assertEqual(grade["diagnosis"], "idea_not_used", grade["words"])
                self.assertIn(words, grade["words"])

    def test_a_fault_names_and_quotes_its_line(self):
        text = self.handout("bug_barrier")
        write, read = (text[: text.index(code)].count("\n") + 1 for code in ("a_tile[y][x] =", "sum +="))
        words = self.grade("bug_barrier", text)["words"]
        self.assertRegex(words, rf" at mine\.cu:{write},.* at mine\.cu:{read};.* next turn.*\n +a_tile\[y\]\[x\] =")

    def test_a_line_that_breaks_a_rule_is_quoted(self):
        self.assertIn("* b_tile[x][i];", self.grade("bank_conflicts", self.handout("bank_conflicts"))["words"])

    def test_a_kernel_that_calls_nothing_has_its_lines_too(self):
        by_thread = "const int row = threadIdx.x; float s = 0; for (int i = 0; i < k; ++i) s += a[row * k + i] * x[i];"
        text = edited(
            self.handout("gemv"),
            ("// TODO: compute one element of y per warp.", by_thread + " y[row] = s;"),
            ("// TODO: choose the block and the grid, and launch multiply.", "multiply<<<1, m + 1>>>(m, k, a, x, y);"),
        )
        self.assertRegex(self.grade("gemv", text)["words"], r"at mine\.cu:\d+, .*\n +const int row")


if __name__ == "__main__":
    unittest.main()
