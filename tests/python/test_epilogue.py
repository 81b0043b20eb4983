"""A bias, an activation, and a `c` that broadcasts."""

import math

import gemmsteps
import numpy as np
import pytest


def silu(x):
    return x / (1 + np.exp(-x))


ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)),
    "gelu_tanh": lambda x: x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
    "silu": silu,
    "swiglu": lambda x: silu(np.split(x, 2, -1)[0]) * np.split(x, 2, -1)[1],
}


def test_every_activation_is_tested():
    assert tuple(ACTIVATIONS) == gemmsteps.Activation.__args__


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations(gpu, activation, dtype):
    a, b, c, bias = (gpu.integers(*shape, dtype=dtype) for shape in [(2, 9, 7), (7, 12), (9, 12), (12,)])
    inner = gpu.exact(a) @ gpu.exact(b) / 8 + gpu.exact(bias) - gpu.exact(c) / 2
    result = gemmsteps.gemm(a, b, c, alpha=1 / 8, beta=-1 / 2, bias=bias, activation=activation)
    assert result.dtype == a.dtype
    # The accumulators' arithmetic, relative to the activation's input, and then one rounding.
    slack = 16 * np.finfo(np.promote_types(dtype, "float32")).eps * np.abs(inner).max()
    np.testing.assert_allclose(gpu.exact(result), ACTIVATIONS[activation](inner), np.finfo(dtype).eps / 2, slack)


@pytest.mark.parametrize(
    ("a", "b", "bias"),
    [
        ((4, 5), (5, 3), (3,)),
        ((4, 5), (5, 3), (1, 3)),
        ((4, 5), (5, 3), (4, 1)),
        ((3, 5), (5, 3), (3,)),
        ((3, 5), (5, 3), (3, 1)),
        ((2, 4, 5), (5, 3), (3,)),
        ((2, 4, 5), (5, 3), (4, 1)),
        ((2, 4, 5), (5, 3), (2, 1, 3)),
        ((4, 5), (2, 5, 3), (2, 4, 1)),
        ((2, 3, 4, 5), (5, 6), (2, 1, 1, 6)),
        ((5,), (5, 3), (3,)),
        ((5,), (2, 5, 3), (2, 3)),
        ((4, 5), (5,), (4,)),
        ((5,), (5,), ()),
        ((4, 0), (0, 3), (3,)),
        ((0, 5), (5, 3), (3,)),
        ((4, 5), (5, 0), (0,)),
    ],
)
def test_a_bias_alone_and_with_every_c(gpu, a, b, bias):
    a, b, bias = (gpu.integers(*shape) for shape in (a, b, bias))
    shape = gpu.check(a, b, bias=bias).shape
    for c in {shape, shape[-1:], (*shape[:-1], 1)[: len(shape)], ()}:
        gpu.check(a, b, gpu.integers(*c), alpha=2, beta=-3, bias=bias)


def test_a_bias_may_be_any_view(gpu):
    a, b = gpu.integers(4, 5), gpu.integers(5, 3)
    for bias in (gpu.integers(3, 7)[:, 2], gpu.integers(4, 7)[:, 3:4], gpu.broadcast_to(gpu.integers(1), (3,))):
        gpu.check(a, b, bias=bias)


@pytest.mark.parametrize("name", ["bias", "c"])
def test_an_addend_is_rounded_only_with_the_result(gpu, name):
    """2049 + 0.25 rounds up to 2050 in float16. Rounding either term first gives 2048."""
    ones = gpu.upload(np.ones((2, 2049), "float16"))
    if name == "bias":
        result = gemmsteps.gemm(ones, ones.T, bias=gpu.upload(np.full(2, 0.25, "float32")))
    else:
        result = gemmsteps.gemm(ones[:, :1], ones.T[:1], gpu.upload(np.ones(2, "float16")), beta=2048.25)
    assert result.dtype == ones.dtype
    gpu.assert_equal(result, np.full((2, 2), 2050))


def test_c_may_be_a_row_of_out(gpu):
    out = gpu.integers(4, 3)
    gpu.check(gpu.integers(4, 5), gpu.integers(5, 3), out[1], beta=1, out=out)


def test_swiglu_writes_a_half_as_wide_out(gpu):
    a, b, whole = gpu.integers(4, 5), gpu.integers(5, 6), gpu.integers(4, 6)
    expected = gpu.exact(whole)
    expected[:, ::2] = gpu.exact(gemmsteps.gemm(a, b, activation="swiglu"))
    gemmsteps.gemm(a, b, activation="swiglu", out=whole[:, ::2])
    gpu.assert_equal(whole, expected)
