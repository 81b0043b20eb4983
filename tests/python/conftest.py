"""Tests that take `gpu` run once for each framework. Inputs are small integers, so results must be exact."""

import gemmsteps
import numpy as np
import pytest


class Gpu:
    def __init__(self, upload, download, broadcast_to):
        self.upload, self.download, self.broadcast_to = upload, download, broadcast_to
        self.random = np.random.default_rng(1)

    def integers(self, *shape, dtype="float32"):
        return self.upload(np.array(self.random.integers(-3, 4, shape), dtype))

    def exact(self, array):
        return self.download(array).astype(np.float64)

    def assert_equal(self, result, expected):
        got = self.download(result)
        assert got.shape == np.shape(expected)
        np.testing.assert_array_equal(got, np.asarray(expected).astype(got.dtype))

    def check(self, a, b, c=None, *, alpha=1, beta=0, bias=None, **options):
        expected = alpha * (self.exact(a) @ self.exact(b)) + (beta * self.exact(c) if beta else 0)
        expected += 0 if bias is None else self.exact(bias)
        result = gemmsteps.gemm(a, b, c, alpha=alpha, beta=beta, bias=bias, **options)
        assert type(result) is type(a)
        self.assert_equal(result, expected)
        return result


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return module


@pytest.fixture
def cupy():
    module = pytest.importorskip("cupy")
    if not any(step["available"] for step in gemmsteps.steps()):
        pytest.skip(gemmsteps.steps()[0]["reason"])
    return module


@pytest.fixture
def on_torch(torch):
    def download(tensor):
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)

    return Gpu(lambda values: torch.from_numpy(values).cuda(), download, torch.broadcast_to)


@pytest.fixture
def on_torch_without_exchange_api(on_torch, monkeypatch):
    """The route that older versions of PyTorch take."""
    binding = pytest.importorskip("gemmsteps._torch")
    monkeypatch.setattr(binding, "TORCH", binding.TORCH._replace(exchange_api=None))
    return on_torch


@pytest.fixture
def on_cupy(cupy):
    return Gpu(cupy.asarray, lambda array: array.get(), cupy.broadcast_to)


@pytest.fixture(params=["on_torch", "on_torch_without_exchange_api", "on_cupy"])
def gpu(request):
    return request.getfixturevalue(request.param)
