import gemmsteps
import numpy as np
import pytest

# What is changed in a good 4x5 by 5x3 call. A tuple stands for an array of that shape, and perhaps dtype.
REFUSALS = [
    ({"b": np.ones((5, 3), "float32")}, TypeError, r"b is a numpy\.ndarray.*host memory"),
    ({"b": None}, TypeError, "b is a .*NoneType"),
    ({"c": [1.0]}, TypeError, "c is a .*list"),
    ({"b": (5, 3, "float16")}, TypeError, r"b has dtype \S*float16, but a has dtype \S*float32"),
    ({"c": (4, 3, "float64")}, TypeError, r"c has dtype \S*float64, but a has"),
    ({"a": (4, 5, "float16"), "b": (5, 3, "float16"), "c": (4, 3, "float16")}, TypeError, "c has dtype.*but out has"),
    ({"a": (4, 5, "int32")}, TypeError, r"a has dtype \S*int32"),
    ({"b": (6, 3)}, ValueError, r"a has shape \(4, 5\) and b has shape \(6, 3\)"),
    ({"a": ()}, ValueError, "at least one dimension"),
    ({"a": (2, 4, 5), "b": (3, 5, 3)}, ValueError, "batch dimensions"),
    ({"c": (2, 4, 3)}, ValueError, r"c has shape \(2, 4, 3\), which does not broadcast"),
    ({"a": (1, 5)}, ValueError, r"out has shape \(4, 3\); the product's is \(1, 3\)"),
    ({"bias": (4,)}, ValueError, r"bias has shape \(4,\).* must have shape \(3,\).* or \(4, 1\)"),
    ({"bias": (1,)}, ValueError, r"bias has shape \(1,\)"),
    ({"bias": (4, 3)}, ValueError, r"bias has shape \(4, 3\)"),
    ({"bias": (2, 1, 3)}, ValueError, r"bias has shape \(2, 1, 3\)"),
    ({"bias": (3, "float16")}, TypeError, r"bias has dtype \S*float16, but a has dtype \S*float32"),
    ({"bias": 1.0}, TypeError, "bias is a .*float"),
    ({"activation": "tanh"}, ValueError, "no activation 'tanh'; the activations are none, relu"),
    ({"activation": abs}, TypeError, "activation is a .*not a str"),
    ({"activation": "swiglu"}, ValueError, "b has 3 columns; swiglu needs an even number"),
    ({"activation": "swiglu", "b": (5, 8)}, ValueError, r"out has shape \(4, 3\); swiglu's is \(4, 4\)"),
    ({"beta": 1}, ValueError, "c is needed"),
    ({"alpha": "2"}, TypeError, "alpha is a str"),
    ({"alpha": ()}, TypeError, "alpha is a .*not a number"),
    ({"step": "fastest"}, ValueError, "no step 'fastest'; the steps are naive"),
    ({"step": 3}, TypeError, "step is a"),
    ({"step": "gemv_warp"}, RuntimeError, "n = 1"),
    ({"precision": "fp32"}, ValueError, "no precision 'fp32'; the precisions are f64"),
    ({"precision": "f16"}, ValueError, "precision f16 needs"),
]


@pytest.mark.parametrize(("changes", "error", "words"), REFUSALS)
def test_the_cause_is_named_and_out_is_untouched(gpu, changes, error, words):
    def argument(value):
        if not isinstance(value, tuple):
            return value
        return (
            gpu.integers(*value[:-1], dtype=value[-1]) if value and isinstance(value[-1], str) else gpu.integers(*value)
        )

    arguments = {name: argument(value) for name, value in ({"a": (4, 5), "b": (5, 3), "out": (4, 3)} | changes).items()}
    before = gpu.exact(arguments["out"])
    with pytest.raises(error, match=words):
        gemmsteps.gemm(**arguments)
    gpu.assert_equal(arguments["out"], before)


def test_out_needs_memory_of_its_own(gpu):
    a, b = gpu.integers(4, 4), gpu.integers(4, 4)
    with pytest.raises(ValueError, match="out shares elements with A"):
        gemmsteps.gemm(a, b, out=a)
    out = gpu.integers(4, 4)
    with pytest.raises(ValueError, match="out shares elements with bias"):
        gemmsteps.gemm(a, b, bias=out[0], out=out)
    with pytest.raises(ValueError, match="out is a broadcast view"):
        gemmsteps.gemm(a, b, out=gpu.broadcast_to(gpu.integers(4), (4, 4)))


def test_frameworks_do_not_mix(on_torch, on_cupy):
    with pytest.raises(TypeError, match=r"b is a cupy\.ndarray.*torch\.Tensor"):
        gemmsteps.gemm(on_torch.integers(2, 2), on_cupy.integers(2, 2))


def test_host_tensors():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="a is in host memory"):
        gemmsteps.gemm(torch.ones(2, 2), torch.ones(2, 2))


def test_lazily_negated_tensors(torch):
    negated = torch.ones(3, dtype=torch.complex64, device="cuda").conj().imag
    with pytest.raises(ValueError, match="resolve_neg"):
        gemmsteps.gemm(negated, negated)
