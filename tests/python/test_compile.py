"""`gemm` inside torch.compile."""

import gemmsteps
import pytest


@pytest.fixture
def compile_whole(torch):
    torch.compiler.reset()
    return lambda function, backend="aot_eager", **options: torch.compile(
        function, fullgraph=True, backend=backend, **options
    )


@pytest.mark.parametrize(
    ("activation", "backend"), [(None, "aot_eager"), ("gelu_tanh", "aot_eager"), ("swiglu", "inductor")]
)
def test_results_and_gradients_are_those_of_eager_code(torch, on_torch, compile_whole, activation, backend):
    inputs = [on_torch.integers(*shape).requires_grad_() for shape in [(2, 4, 5), (6, 5), (4, 6), (6,)]]

    def layer(x, weight, c, bias):
        return gemmsteps.gemm(x, weight.T, c, alpha=0.25, beta=2, bias=bias, activation=activation) + 1

    def results(function):
        with torch.no_grad():
            fused = function(*inputs)
        y = function(*inputs)
        return [fused, y, *torch.autograd.grad(y.sum(), inputs)]

    torch.testing.assert_close(results(compile_whole(layer, backend)), results(layer), rtol=1e-4, atol=1e-4)


def test_sizes_may_be_symbolic(on_torch, compile_whole):
    compiled = compile_whole(gemmsteps.gemm, dynamic=True)
    for shapes in [((4, 5), (5, 3)), ((7, 6), (6, 2)), ((5,), (2, 5, 3)), ((2, 4, 5), (5,))]:
        a, b = (on_torch.integers(*shape) for shape in shapes)
        on_torch.assert_equal(compiled(a, b), on_torch.exact(a) @ on_torch.exact(b))


def test_out_gives_the_result_its_dtype(torch, compile_whole):
    ones, out = torch.ones(1, 2049, dtype=torch.float16, device="cuda"), torch.zeros(1, 1, device="cuda")
    assert compile_whole(gemmsteps.gemm)(ones, ones.T, out=out) is out
    assert out.item() == 2049  # which float16 lacks


@pytest.mark.parametrize(("options", "words"), [({"activation": "swiglu"}, "even"), ({"activation": "elu"}, "'elu'")])
def test_refusals_come_when_the_graph_runs(on_torch, compile_whole, options, words):
    with pytest.raises(ValueError, match=words):
        compile_whole(gemmsteps.gemm)(on_torch.integers(4, 5), on_torch.integers(5, 3), **options)
