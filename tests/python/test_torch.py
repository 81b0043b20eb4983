"""What only PyTorch has: gradients, bfloat16 and an allocator that counts."""

import gemmsteps
import pytest


@pytest.mark.parametrize(
    ("a", "b", "c"),
    [
        ((4, 5), (5, 3), (4, 3)),
        ((2, 4, 5), (5, 3), (3,)),
        ((4, 5), (2, 5, 3), (4, 1)),
        ((2, 1, 4, 5), (3, 5, 2), ()),
        ((2, 1, 3, 4, 5), (2, 1, 5, 2), (2,)),
        ((1, 4, 5), (1, 5, 2), (2,)),
        ((4, 5), (0, 5, 2), (2,)),
        ((5,), (2, 5, 3), (3,)),
        ((2, 4, 5), (5,), (2, 4)),
        ((5,), (5,), ()),
        ((2, 4, 0), (0, 3), (3,)),
    ],
)
def test_first_and_second_derivatives_match_pytorchs(torch, on_torch, a, b, c):
    inputs = [on_torch.integers(*shape, dtype="float64").requires_grad_() for shape in (a, b, c)]

    def derivatives(result):
        first = torch.autograd.grad((result * result).sum(), inputs, create_graph=True)
        return [result, *first, *torch.autograd.grad(sum(each.sum() for each in first), inputs)]

    a, b, c = inputs
    got = derivatives(gemmsteps.gemm(a, b, c, alpha=2, beta=-3))
    torch.testing.assert_close(got, derivatives(2 * (a @ b) - 3 * c), rtol=0, atol=0)


@pytest.mark.parametrize("bias", [(6,), (4, 1), (2, 1, 6)])
@pytest.mark.parametrize("activation", gemmsteps.Activation.__args__)
def test_derivatives_of_an_epilogue_match_differences_of_the_fused_kernel(torch, on_torch, activation, bias):
    inputs = [on_torch.integers(*shape, dtype="float64") / 4 + 0.013 for shape in [(2, 4, 2), (2, 6), (6,), bias]]
    inputs = [each.requires_grad_() for each in inputs]

    def layer(a, b, c, bias):
        return gemmsteps.gemm(a, b, c, alpha=2, beta=-3, bias=bias, activation=activation)

    with torch.no_grad():
        fused = layer(*inputs)
    torch.testing.assert_close(layer(*inputs), fused, rtol=1e-12, atol=1e-12)
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(layer, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(layer, inputs, fast_mode=True)


def test_gradient_of_a_float_bias_is_summed_in_float(torch):
    ones = torch.ones(2049, 2, dtype=torch.float16, device="cuda")
    bias = torch.zeros(2, device="cuda", requires_grad=True)
    gemmsteps.gemm(ones, ones[:2], bias=bias).sum().backward()
    assert bias.grad.tolist() == [2049, 2049]


@pytest.mark.parametrize(("activation", "words"), [("swiglu", "even number"), ("tanh", "no activation")])
def test_a_wrong_activation_is_refused_with_gradients_too(on_torch, activation, words):
    with pytest.raises(ValueError, match=words):
        gemmsteps.gemm(on_torch.integers(4, 5).requires_grad_(), on_torch.integers(5, 3), activation=activation)


@pytest.mark.parametrize(("w", "x"), [((512, 512), (192, 512, 1)), ((1, 512, 512), (2, 48, 512, 2))])
def test_gradient_of_a_shared_matrix_is_never_held_for_each_batch(torch, on_torch, w, x):
    w, x = (on_torch.integers(*shape).requires_grad_() for shape in (w, x))
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    got = torch.autograd.grad(gemmsteps.gemm(w, x).sum(), (w, x))
    assert torch.cuda.max_memory_allocated() - before < 16 * w.nbytes
    torch.testing.assert_close(got, torch.autograd.grad((w @ x).sum(), (w, x)), rtol=0, atol=0)


def test_gradient_of_a_float_result_may_exceed_float16(on_torch):
    a, b = on_torch.integers(4, 5, dtype="float16").requires_grad_(), on_torch.integers(5, 3, dtype="float16")
    (gemmsteps.gemm(a, b, on_torch.integers(4, 3), alpha=2**-20).sum() * 2**20).backward()
    assert a.grad.dtype == a.dtype
    on_torch.assert_equal(a.grad, on_torch.exact(b.sum(1).expand(4, 5)))


def test_out_with_a_gradient_is_refused(torch, on_torch):
    a, b, out = on_torch.integers(4, 5), torch.nn.Parameter(on_torch.integers(5, 3)), on_torch.integers(4, 3)
    with pytest.raises(RuntimeError, match="gradient"):
        gemmsteps.gemm(a, b, out=out)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert not on_torch.check(a, b, out=out.clone()).requires_grad


def test_overwriting_a_saved_tensor_is_noticed(on_torch):
    a, saved = on_torch.integers(3, 3), on_torch.integers(3, 3)
    loss = (on_torch.integers(3, 3).requires_grad_() * saved).sum()
    gemmsteps.gemm(a, a, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_forward_mode_is_refused(torch, on_torch):
    a, forward_ad = on_torch.integers(3, 3), torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        gemmsteps.gemm(forward_ad.make_dual(a, a.clone()), a)


def test_bfloat16(torch, on_torch):
    a, b = on_torch.integers(300, 20).bfloat16(), on_torch.integers(20, 200).bfloat16()
    assert on_torch.check(a, b).dtype == torch.bfloat16


def test_views_are_not_copied(torch, on_torch, monkeypatch):
    def empty(like, shape):
        assert len(shape) == 1, "only workspace is allocated"
        return like.new_empty(shape)

    binding = pytest.importorskip("gemmsteps._torch")
    monkeypatch.setattr(binding, "TORCH", binding.TORCH._replace(dense=None, empty=empty))
    a, b, out = on_torch.integers(3, 90, 70), on_torch.integers(80, 60), on_torch.integers(3, 99, 99)
    gemmsteps.gemm(a[:, 1::2, 3:53], b[5:45, :50].T, out=out[:, :40, 7:52].mT, step="shared_tile")
    on_torch.assert_equal(out[:, :40, 7:52].mT, on_torch.exact(a[:, 1::2, 3:53]) @ on_torch.exact(b[5:45, :50].T))


@pytest.fixture
def never_copying(on_torch, monkeypatch):
    """Only vectors may be copied."""
    binding = pytest.importorskip("gemmsteps._torch")
    widened = binding.TORCH.widened

    def widened_vector(tensor, shape):
        assert 1 in shape[-2:]
        return widened(tensor, shape)

    monkeypatch.setattr(binding, "TORCH", binding.TORCH._replace(dense=None, widened=widened_vector))
    return on_torch


@pytest.mark.parametrize("beta", [1, -2])
@pytest.mark.parametrize("shape", [(3,), (4, 1), (2, 1, 3), ()])
def test_a_c_that_broadcasts_is_not_copied(never_copying, shape, beta):
    a, b, c = (never_copying.integers(*each) for each in [(2, 4, 5), (5, 3), shape])
    never_copying.check(a, b, c, beta=beta)
    never_copying.check(a, b, c.expand(2, 4, 3), beta=beta)


def test_a_large_batch_with_two_strides_is_not_copied(never_copying):
    """Groups of queries that share their keys."""
    never_copying.check(never_copying.integers(2, 4, 3, 2, 64), never_copying.integers(2, 4, 1, 64, 4096))


def test_workspace_comes_from_pytorch_and_goes_back(torch, on_torch):
    a, out = on_torch.integers(33, 33, dtype="float16"), on_torch.integers(33, 33)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    on_torch.check(a, a, out=out, step="wmma_naive")  # which pads its operands
    assert torch.cuda.max_memory_allocated() > before == torch.cuda.memory_allocated()


def test_a_call_works_after_memory_ran_out(torch, on_torch):
    tall = torch.empty(1 << 22, 1, device="cuda")
    with pytest.raises(torch.cuda.OutOfMemoryError):
        gemmsteps.gemm(tall, tall.T)
    on_torch.check(on_torch.integers(4, 5), on_torch.integers(5, 3))
