"""gemmsteps.enable(): PyTorch's own operators, on our kernels."""

import re
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import gemmsteps
import pytest


@pytest.fixture(autouse=True)
def disabled_afterwards():
    gemmsteps.summary(reset=True)
    yield
    gemmsteps.disable()


def served():
    """The calls since the last look, none of which may have gone to PyTorch."""
    calls = gemmsteps.summary(reset=True)
    assert not calls.pytorch
    return calls.gemmsteps


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize(
    ("name", "shapes", "options"),
    [
        ("mm", [(4, 5), (5, 3)], {}),
        ("mm", [(4, 0), (0, 3)], {}),
        ("mm", [(0, 5), (5, 3)], {}),
        ("addmm", [(3,), (4, 5), (5, 3)], {}),
        ("addmm", [(3,), (1, 5), (5, 3)], {}),
        ("addmm", [(4, 1), (4, 5), (5, 3)], {"beta": -2}),
        ("addmm", [(), (4, 5), (5, 3)], {"alpha": 0.5}),
        ("addmm", [(4, 3), (4, 5), (5, 3)], {"alpha": 2, "beta": 0}),
        ("_addmm_activation", [(3,), (4, 5), (5, 3)], {}),
        ("bmm", [(2, 4, 5), (2, 5, 3)], {}),
        ("baddbmm", [(2, 1, 3), (2, 4, 5), (2, 5, 3)], {}),
        ("baddbmm", [(2, 4, 3), (2, 4, 5), (2, 5, 3)], {"alpha": 2, "beta": 0.5}),
    ],
)
def test_operators_and_their_out_overloads(torch, on_torch, name, shapes, options, dtype):
    tensors = [on_torch.integers(*shape).to(getattr(torch, dtype)) for shape in shapes]
    expected = getattr(torch, name)(*tensors, **options)
    out = torch.full_like(expected, torch.nan)
    with gemmsteps.enabled():
        result = getattr(torch, name)(*tensors, **options)
        assert getattr(torch, name)(*tensors, **options, out=out) is out
    torch.testing.assert_close([result, out], [expected, expected], rtol=0, atol=0)
    assert result.is_contiguous()
    assert served() == {name: 2}


@pytest.mark.parametrize(("name", "batch"), [("addmm_", ()), ("baddbmm_", (2,))])
def test_in_place(torch, on_torch, name, batch):
    c, a, b = (on_torch.integers(*batch, *shape) for shape in [(4, 3), (4, 5), (5, 3)])
    expected = 2 * c + a @ b
    with gemmsteps.enabled():
        assert getattr(c, name)(a, b, beta=2) is c
    assert torch.equal(c, expected)
    assert served() == {name: 1}


def test_addmm_activation_has_pytorchs_gelu(torch, on_torch):
    tensors = on_torch.integers(16), on_torch.integers(8, 8) / 8, on_torch.integers(8, 16)
    expected = torch.nn.functional.gelu(torch.addmm(*tensors), approximate="tanh")
    with gemmsteps.enabled():
        torch.testing.assert_close(torch._addmm_activation(*tensors, use_gelu=True), expected)
    assert served() == {"_addmm_activation": 1}


# Calls for PyTorch to serve or refuse. `ones` makes a tensor on the GPU.
LEFT = {
    "complex": ("dtype", lambda torch, ones: torch.mm(ones(2, 2) * 1j, ones(2, 2) * 1j)),
    "integers": ("dtype", lambda torch, ones: torch.mm(ones(2, 2).int(), ones(2, 2).int())),
    "mixed": ("dtype", lambda torch, ones: torch.mm(ones(2, 2), ones(2, 2).half())),
    "wide bias": ("dtype", lambda torch, ones: torch.addmm(ones(2), ones(2, 2).half(), ones(2, 2).half())),
    "wide out": ("dtype", lambda torch, ones: torch.mm(ones(2, 2).half(), ones(2, 2).half(), out=ones(2, 2))),
    "vector": ("shape", lambda torch, ones: torch.mm(ones(2, 2), ones(2))),
    "broadcast": ("shape", lambda torch, ones: torch.bmm(ones(1, 2, 2), ones(3, 2, 2))),
    "mismatch": ("arguments", lambda torch, ones: torch.mm(ones(2, 3), ones(2, 3))),
    "long bias": ("arguments", lambda torch, ones: torch.addmm(ones(3), ones(2, 2), ones(2, 2))),
    "resized out": ("arguments", lambda torch, ones: torch.mm(ones(2, 3), ones(3, 4), out=ones(0))),
    "small self": ("arguments", lambda torch, ones: ones(1, 2).addmm_(ones(2, 2), ones(2, 2))),
    "host": ("arguments", lambda torch, ones: torch.mm(ones(2, 2), ones(2, 2).cpu())),
    "too large": ("memory", lambda torch, ones: torch.mm(ones(1 << 22, 1), ones(1, 1 << 22))),
    "complex alpha": ("scalar", lambda torch, ones: torch.addmm(ones(2), ones(2, 2), ones(2, 2), alpha=1j)),
}


@pytest.mark.parametrize("case", LEFT)
def test_the_rest_gets_pytorchs_results_and_errors(torch, case):
    reason, call = LEFT[case]

    def outcome():
        try:
            return call(torch, lambda *shape: torch.ones(shape, device="cuda")).tolist()
        except RuntimeError as error:
            return type(error), str(error).split(". ")[0]  # the rest may tell how much memory is free

    expected = outcome()
    with gemmsteps.enabled():
        assert outcome() == expected
    calls = gemmsteps.summary()
    assert (calls.gemmsteps, list(calls.pytorch.values())) == ({}, [{reason: 1}])
    assert re.fullmatch(rf"operator +gemmsteps +PyTorch\n\w+ +0 +1  {reason}: 1", str(calls))


def test_switching(torch, on_torch):
    a = on_torch.integers(3, 3)

    def is_on():
        a @ a
        return bool(served())

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with gemmsteps.enabled():
            with gemmsteps.enabled():
                assert is_on()
            assert is_on()
    assert not is_on()
    with pytest.raises(KeyError), gemmsteps.enabled():
        raise KeyError
    assert not is_on()
    gemmsteps.enable()
    gemmsteps.enable()
    with gemmsteps.enabled():
        pass
    thread = threading.Thread(target=lambda: a @ a)
    thread.start()
    thread.join()
    assert served() == {"mm": 1}
    gemmsteps.disable()
    assert not is_on()


def test_names_are_not_lost_in_silence(torch):
    if not hasattr(torch.Tensor, "refine_names"):
        pytest.skip("this PyTorch has no named tensors")
    a = torch.ones(2, 2, device="cuda")
    named = a.refine_names("tokens", "width")
    with gemmsteps.enabled():
        assert (named @ a).names == ("tokens", None)
        with pytest.raises(RuntimeError, match="Named tensors are currently unsupported"):
            torch.mm(named, a)


def test_a_call_that_waits_for_the_gil_outlives_disable(torch, on_torch):
    """The other threads are inside our kernel, and waiting, when it is removed."""
    a, stop = on_torch.integers(8, 8), threading.Event()

    def work():
        result = a @ a
        while not stop.is_set():
            result = a @ a
        return result

    gemmsteps.enable()
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(work) for _ in range(3)]
        for _ in range(50):
            time.sleep(0.002)
            sum(range(50_000))  # holds the GIL
            gemmsteps.disable()
            gemmsteps.enable()  # which reuses what was freed
        stop.set()
    for future in futures:
        assert torch.equal(future.result(), a @ a)


def test_tf32_follows_pytorchs_setting(torch):
    if torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this GPU has no TF32")
    a, identity = torch.full((512, 512), 1024.25, device="cuda"), torch.eye(512, device="cuda")
    logarithm = torch.randn(512, 512, generator=torch.Generator().manual_seed(0)).cuda() / 32
    with gemmsteps.enabled():
        assert torch.equal(a @ identity, a)
        exponential = torch.linalg.matrix_exp(logarithm)
        torch.set_float32_matmul_precision("high")
        try:
            assert torch.equal(a @ identity, a.floor())
            assert torch.equal(torch.linalg.matrix_exp(logarithm), exponential)  # which turns TF32 off for itself
        finally:
            torch.set_float32_matmul_precision("highest")
        assert torch.equal(a @ identity, a)
    assert served()["mm"] >= 3


@pytest.mark.parametrize("autocast", [False, True])
def test_linear_forward_and_backward(torch, on_torch, autocast):
    inputs = [on_torch.integers(*shape).requires_grad_() for shape in [(2, 8, 8), (16, 8), (16,)]]

    def results():
        with torch.autocast("cuda", torch.float16, enabled=autocast):
            y = torch.nn.functional.linear(*inputs)
        return [y, *torch.autograd.grad(y.sum(), inputs)]

    expected = results()
    with gemmsteps.enabled():
        torch.testing.assert_close(results(), expected, rtol=0, atol=0)
    assert served() == {"addmm": 1, "mm": 2}


def test_both_passes_in_a_cuda_graph(torch, on_torch):
    x, weight, bias = on_torch.integers(64, 2048), on_torch.integers(48, 2048), on_torch.integers(48)

    def results():
        leaf = weight.detach().requires_grad_()
        y = torch.nn.functional.linear(x, leaf, bias)
        return [y.detach(), *torch.autograd.grad(y.sum(), leaf)]

    graph = torch.cuda.CUDAGraph()
    with gemmsteps.enabled(), torch.cuda.graph(graph):
        captured = results()
    x.copy_(on_torch.integers(64, 2048))
    graph.replay()
    torch.testing.assert_close(captured, results(), rtol=0, atol=0)
    assert served() == {"addmm": 1, "mm": 1}


def test_compiled_code_in_its_own_graphs(torch, on_torch):
    def program(x, weight):
        return gemmsteps.gemm(x @ weight.T, weight, activation="relu")

    compiled = torch.compile(program, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):  # a warm-up, the capture, and replays
        x, weight = on_torch.integers(64, 2048), on_torch.integers(48, 2048)
        with gemmsteps.enabled():
            result = compiled(x, weight)
        assert torch.equal(result, program(x, weight))
    assert served() == {"mm": 2}


def test_compiled_code(torch, on_torch):
    inputs = [on_torch.integers(*shape).requires_grad_() for shape in [(2, 16, 16), (16, 16), (16,)]]

    def program(x, weight, bias):
        y = torch.nn.functional.linear(x, weight, bias)
        return y @ y.mT

    def results(function):
        y = function(*inputs)
        return [y, *torch.autograd.grad(y.sum(), inputs)]

    expected, compiled = results(program), torch.compile(program, fullgraph=True)
    with gemmsteps.enabled():
        results(compiled)
        gemmsteps.summary(reset=True)
        torch.testing.assert_close(results(compiled), expected, rtol=0, atol=0)
    assert sum(served().values()) == 6
