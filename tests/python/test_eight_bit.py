"""int8 in every framework, and float8 and quantize in PyTorch. Scales are powers of two, so results must be exact."""

import gemmsteps
import numpy as np
import pytest


def powers(gpu, *shape):
    return gpu.upload(np.array(2.0 ** gpu.random.integers(-2, 3, shape), "float32"))


@pytest.fixture
def fp8_torch(on_torch, torch):
    (auto,) = (step for step in gemmsteps.steps() if step["name"] == "auto")
    if "fp8" not in auto["available_precisions"]:
        pytest.skip(auto["reason"])
    try:
        torch.utils.dlpack.to_dlpack(torch.empty(1, dtype=torch.float8_e4m3fn))
    except (BufferError, RuntimeError):
        pytest.skip("this PyTorch's DLPack has no float8")
    return on_torch


def test_a_bare_int8_product_is_int32(gpu):
    a, b = gpu.integers(2, 9, 40, dtype="int8"), gpu.integers(7, 40, dtype="int8").T
    assert gpu.download(gpu.check(a, b)).dtype == np.int32
    assert gpu.download(gpu.check(a, b, gpu.integers(7, dtype="int32"), beta=1)).dtype == np.int32
    assert gpu.download(gpu.check(a, b, alpha=0.5)).dtype == np.float32
    assert gpu.download(gpu.check(a, b, out_dtype="float16")).dtype == np.float16
    gpu.check(a[0, 0, ::2], b[::2])


@pytest.mark.parametrize(
    ("of_a", "of_b"), [((), ()), ((1,), (1, 1)), ((9, 1), (1, 7)), ((9,), (7,)), ((2, 9, 1), ()), (None, (2, 1, 7))]
)
def test_scales_of_int8(gpu, of_a, of_b):
    a, b, bias = gpu.integers(2, 9, 40, dtype="int8"), gpu.integers(40, 7, dtype="int8"), gpu.integers(7)
    a_scales, b_scales = None if of_a is None else powers(gpu, *of_a), powers(gpu, *of_b)
    rows = 1 if of_a is None else gpu.exact(a_scales).reshape((-1, 1) if len(of_a) == 1 else of_a)
    expected = (rows * gpu.exact(a)) @ (gpu.exact(b) * gpu.exact(b_scales)) + gpu.exact(bias)
    result = gemmsteps.gemm(a, b, a_scales=a_scales, b_scales=b_scales, bias=bias, activation="relu")
    gpu.assert_equal(result, np.maximum(expected, 0))


def test_refusals_leave_out_untouched(gpu):
    a, b, out = gpu.integers(4, 300, dtype="int8"), gpu.integers(300, 3, dtype="int8"), gpu.integers(4, 3)
    before = gpu.exact(out)
    for changes, error, words in [
        ({"a_scales": powers(gpu, 3)}, ValueError, "a_scales is 3x1.*1x1 or 4x1"),
        ({"a_scales": powers(gpu, 4, 3), "b_scales": powers(gpu, 3, 1)}, ValueError, "int8 has no scales in blocks"),
        ({"b_scales": powers(gpu, 2, 1, 3)}, ValueError, "b_scales has shape.*batch dimensions"),
        ({"a_scales": gpu.integers(4, dtype="float64")}, TypeError, "a_scales has dtype.*float32"),
        ({"a_scales": 0.5}, TypeError, "a_scales is a builtins.float"),
        ({"b": gpu.integers(300, 3)}, TypeError, "b has dtype"),
        ({"out": gpu.integers(4, 3, dtype="int8")}, TypeError, "out has dtype.*int32, float32"),
        ({"out": gpu.integers(4, 3, dtype="int32"), "alpha": 2}, ValueError, "out holds i32"),
        ({"out_dtype": "float32"}, ValueError, "in place of out"),
        ({"a": gpu.integers(4, 3), "b": gpu.integers(3, 3), "a_scales": powers(gpu)}, ValueError, "only int8 and fp8"),
    ]:
        with pytest.raises(error, match=words):
            gemmsteps.gemm(**{"a": a, "b": b, "out": out} | changes)
    gpu.assert_equal(out, before)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"])
def test_float8_in_blocks(fp8_torch, torch, name):
    gpu, a, b = fp8_torch, fp8_torch.integers(5, 200), fp8_torch.integers(130, 200).T
    a_scales, b_scales = powers(gpu, 5, 2), powers(gpu, 2, 2)
    left = gpu.exact(a) * gpu.exact(a_scales).repeat(128, 1)[:, :200]
    right = gpu.exact(b) * gpu.exact(b_scales).repeat(128, 0).repeat(128, 1)[:200, :130]
    result = gemmsteps.gemm(a.to(getattr(torch, name)), b.to(torch.float8_e4m3fn), a_scales=a_scales, b_scales=b_scales)
    gpu.assert_equal(result, left @ right)


@pytest.mark.parametrize(
    ("name", "scales", "error"),
    [("int8", "tensor", 0.03), ("int8", "row", 0.02), ("float8_e4m3fn", "block", 0.06), ("float8_e5m2", "row", 0.12)],
)
def test_quantized_layer(fp8_torch, torch, name, scales, error):
    x, weights = (fp8_torch.upload(fp8_torch.random.normal(size=shape)) for shape in [(2, 5, 200), (130, 200)])
    x[0, 0] = 0
    a, a_scales = gemmsteps.quantize(x, getattr(torch, name), scales)
    b, b_scales = gemmsteps.quantize(weights.T, getattr(torch, name), scales, operand="b")
    assert (a.stride(-1), b.stride(-2)) == (1, 1)
    y = gemmsteps.gemm(a, b, a_scales=a_scales, b_scales=b_scales, out_dtype=torch.bfloat16)
    assert y.dtype == torch.bfloat16
    assert (y - x @ weights.T).norm() < error * (x @ weights.T).norm()


def test_quantize_refuses(torch):
    x = torch.ones(4, 4)
    for arguments, words in [
        ((x[0], torch.int8), "two dimensions"),
        ((x, torch.uint8), "dtype is torch.uint8"),
        ((x, torch.int8, "column"), "scales must be"),
        ((x, torch.int8, "block"), "no scales in blocks"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            gemmsteps.quantize(*arguments)


def test_compiled_and_without_gradients(on_torch, torch):
    a, b = on_torch.integers(4, 16, dtype="int8"), on_torch.integers(16, 8, dtype="int8")
    compiled = torch.compile(gemmsteps.gemm, fullgraph=True, backend="aot_eager")
    for options in ({}, {"a_scales": powers(on_torch, 4)}, {"out_dtype": torch.float16}):
        torch.testing.assert_close(compiled(a, b, **options), gemmsteps.gemm(a, b, **options), rtol=0, atol=0)
    with pytest.raises(RuntimeError, match="no gradient"):
        gemmsteps.gemm(a, b, bias=on_torch.integers(8).requires_grad_())
