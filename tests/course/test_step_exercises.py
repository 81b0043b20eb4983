"""The exercises that are cut from steps. The step passes; its starting file, the step before it and slips do not."""

import json
import os
import re
import unittest
from unittest import mock

from support import DEFINITIONS, FROM_STEPS, CourseTest, edited, solution_of

IDEA = "idea_not_used"
STARTS = {"bug_wait": "race", "bug_parity": "divergent_barrier", "bug_fence": "race", "fastest": IDEA}
STARTS["fusion"] = "ignores_epilogue"

# A step that is right, but lacks the idea; and words of what the grader says to it.
EARLIER = {
    "column_tile": ("05_shared_tile", "rows of C per thread"),
    "vector_loads": ("07_thread_tile_2d", "bytes per lane"),
    "double_buffer": ("09_warp_tile", "under way"),
    "cp_async": ("10_double_buffered", "ld.global"),
    "wmma_tiled": ("12_wmma_naive", "loaded from global"),
    "wmma_ring": ("13_wmma_tiled", "ld.global"),
    "ldmatrix": ("14_wmma_pipelined", "ldmatrix"),
    "mma_sync": ("14_wmma_pipelined", "mma.sync"),
    "swizzle": ("15_mma_ldmatrix", "Do not pad"),
    "warp_specialization": ("17_wgmma_tma", "copying alone"),
    "persistent": ("18_wgmma_specialized", "one block for each SM"),
    "clusters": ("19_wgmma_persistent", "blocks per cluster"),
    "tma_store": ("20_wgmma_multicast", "st.global"),
    "gemv_thread": ("02_gemv_warp", "Every lane"),
    "gemv_split": ("02_gemv_warp", "a block of its own"),
}
# These fail on the exercise's shapes already, so its rules are tried on whole tiles.
EARLIER_ON_WHOLE_TILES = {
    "tma": ("13_wmma_tiled", "Let TMA copy"),
    "wgmma": ("16_mma_sync", "with ptx::wgmma"),
    "split_floats": ("11_pipelined", "three products"),
}

THREE_PRODUCTS = re.search(r"float partial.*?\+= partial\[r\];", solution_of("split_floats").read_text(), re.DOTALL)[0]
THREE_PRODUCTS_IN_PLACE = "".join(re.findall(r"ptx::mma.*", THREE_PRODUCTS)).replace("partial", "accumulators[i][j]")

# An edit of the step, its diagnosis, and words of its advice.
MISTAKES = {
    "double_buffer": [(("store_tiles(stage ^ 1)", "store_tiles(stage)"), "race", "in the other stage")],
    "cp_async": [(("wait_for_copies<kStages - 2>", "wait_for_copies<0>"), IDEA, "Leave the newer groups")],
    "wmma_ring": [((", k0 < k)", ", true)"), "out_of_bounds", "as `inside`")],
    "ldmatrix": [(("load_matrices<true>", "load_matrices<false>"), "wrong_result", "Only B is transposed")],
    "swizzle": [(("row % 8 * 8", "row % 4 * 8"), IDEA, "eight different groups")],
    "tma": [(("full, sizeof tiles)", "full, 2 * sizeof tiles)"), "divergent_barrier", "bytes of all the boxes")],
    "wgmma": [(("ptx::wgmma_wait<0>();", ""), "race", "The order is")],
    "warp_specialization": [(("parity ^ 1)", "parity)"), "divergent_barrier", "the other parity")],
    "persistent": [(("      release(empty[(turn - 1) % kStages]);", ""), "divergent_barrier", "last stage of each")],
    "clusters": [
        (("kConsumers * kClusterSize)", "kConsumers)"), "race", "every block of the cluster"),
        (("ptx::meet_cluster();", ""), "race", "before they return"),
        (("ptx::sync_cluster();", "__syncthreads();"), "unset_shared", "if another block uses it"),
        ((" __cluster_dims__(kClusterSize)", ""), "illegal_instruction", "needs __cluster_dims__"),
    ],
    "tma_store": [(("wait_for_stores<kBoxes - 1>", "wait_for_stores<0>"), IDEA, "leave the newer ones")],
    "split_floats": [
        (("ptx::mma<ptx::tf32>(partial, a_small[i], b_big[j]);", ""), "imprecise", "small * big"),
        ((THREE_PRODUCTS, THREE_PRODUCTS_IN_PLACE), IDEA, "start from 0"),
    ],
    "int8": [(("8 * j + b_y, kk + b_x", "8 * j + a_y, kk + a_x"), "wrong_result", "halves of k")],
    "fp8": [(("of_rows[i / 2 % 2] * of_blocks[j] * sums[i]", "sums[i]"), "ignores_scales", "a_scales")],
    "fusion": [
        (("+ lane % 16])", "])"), "wrong_result", "gelu(sum + bias[col])"),
        (("activates ? gelu(sum) : sum", "gelu(sum)"), "wrong_result", "and no activation"),
        (("bias ? float", "true ? float"), "out_of_bounds", "and a null bias"),
        (("+ biases[j]", "+ (bias ? float(bias[col + x]) : 0)"), IDEA, "only four columns"),
        (
            (
                "const In* bias, bool activates, Out* c, cudaStream_t stream) {",
                "Out* c, cudaStream_t stream) {\n  const In* bias = nullptr;\n  bool activates = false;",
            ),
            "missing_function",
            "bool activates",
        ),
    ],
}


def answer_in(step):
    """With one type of input, as in the starting file."""
    return re.sub(r"(#define GEMM_TYPES \w+),.*", r"\1", step.read_text())


class StepExercises(CourseTest):
    def check(self, name):
        step = solution_of(name)
        answer = answer_in(step.with_name("21_wgmma_overlapped.cu") if name == "fastest" else step)
        cases = {"answer": (answer, "", ""), "start": (self.handout(name), STARTS.get(name), "")}
        if name in EARLIER:
            earlier, words = EARLIER[name]
            cases["earlier"] = (answer_in(step.with_name(f"{earlier}.cu")), IDEA, words)
        for i, (edit, diagnosis, words) in enumerate(MISTAKES.get(name, [])):
            cases[f"mistake{i}"] = (edited(answer, edit), diagnosis, words)
        files = [self.write(f"{case}.cu", text) for case, (text, _, _) in cases.items()]
        done = self.gemmsteps("grade", name, *files, "--no-speed", "--time-limit", 300, "--json")
        self.assertEqual(done.returncode, 1, done.stderr)
        for (case, (_, diagnosis, words)), grade in zip(cases.items(), json.loads(done.stdout), strict=True):
            with self.subTest(case):
                output = "\n".join(test["output"] for test in grade["tests"])
                self.assertEqual(grade["passed"], case == "answer", output)
                self.assertIn(words, output)
                if diagnosis is None:
                    self.assertNotIn(grade["diagnosis"], ["compile_error", "timeout", "crash", "not_modelled"], output)
                elif diagnosis:
                    self.assertEqual(grade["diagnosis"], diagnosis, output)
                if case in ("answer", "start"):
                    self.assertEqual(grade["score"], 100 if case == "answer" else 0)

    def test_the_rules_also_refuse_an_earlier_step_that_takes_other_shapes(self):
        for name, (earlier, words) in EARLIER_ON_WHOLE_TILES.items():
            with self.subTest(name):
                whole = {"multiple": "128x256x64", "counted_shape": "128x256x64", "shapes": []}
                self.write("exercises.json", json.dumps([DEFINITIONS[name] | whole]))
                grade = self.grade(name, answer_in(solution_of(name).with_name(f"{earlier}.cu")), "--exercises", ".")
                self.assertEqual(grade["diagnosis"], IDEA, grade["words"])
                self.assertIn(words, grade["words"])

    def test_a_card_without_the_instructions_is_refused(self):
        for name, arch in [("cp_async", "75"), ("wgmma", "89")]:
            with self.subTest(name), mock.patch.dict(os.environ, GEMMSTEPS_EMULATED_ARCH=arch):
                done = self.gemmsteps("grade", name, solution_of(name))
                self.assertEqual(done.returncode, 2)
                self.assertIn("unset GEMMSTEPS_EMULATED_ARCH", done.stderr)

    def test_a_measure_has_opcodes_only_if_it_takes_them(self):
        for rule, words in [
            ({"measure": "open_waits"}, "needs"),
            ({"measure": "launches", "opcodes": ["ld"]}, "takes no"),
        ]:
            exercise = DEFINITIONS["tma"] | {"rules": [rule | {"equals": 1, "advice": ""}]}
            self.write("exercises.json", json.dumps([exercise]))
            self.assertIn(f"{words} opcodes", self.gemmsteps("grade", "tma", "--exercises", ".", "--handout").stderr)


for exercise in FROM_STEPS:
    setattr(StepExercises, f"test_{exercise}", lambda self, name=exercise: self.check(name))

if __name__ == "__main__":
    unittest.main()
