"""Small models of `transformers` under gemmsteps.enabled(), against PyTorch and FP64."""

import copy
from contextlib import nullcontext

import gemmsteps
import pytest

SIZES = {"hidden_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 1001}


@pytest.fixture(params=["gpt2", "bert", "llama"])
def model(request, torch):
    transformers = pytest.importorskip("transformers")
    kind = transformers.AutoModelForMaskedLM if request.param == "bert" else transformers.AutoModelForCausalLM
    config = transformers.AutoConfig.for_model(request.param, **SIZES, intermediate_size=1024)
    torch.manual_seed(0)
    model = kind.from_config(config, attn_implementation="eager").cuda().eval()  # attention by bmm, and no dropout
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.1)
    return model


def logits_and_loss(torch, model):
    tokens = torch.randint(1001, (8, 128), generator=torch.Generator().manual_seed(1)).cuda()
    logits = model(tokens).logits
    return logits, torch.nn.functional.cross_entropy(logits.double().flatten(0, 1), tokens.roll(1).flatten())


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_outputs_and_gradients_are_as_close_to_fp64_as_pytorchs(torch, model, dtype):
    model.to(getattr(torch, dtype))

    def results(model):
        logits, loss = logits_and_loss(torch, model)
        gradients = torch.autograd.grad(loss, list(model.parameters()))
        return logits.detach().double(), torch.cat([each.flatten() for each in gradients]).double()

    exact, theirs = results(copy.deepcopy(model).double()), results(model)
    gemmsteps.summary(reset=True)
    with gemmsteps.enabled():
        ours = results(model)
    calls = gemmsteps.summary()
    assert {"mm", "bmm"} <= calls.gemmsteps.keys()
    assert not calls.pytorch
    ratios = [float((x - e).norm() / (y - e).norm()) for x, y, e in zip(ours, theirs, exact, strict=True)]
    print(f"error as a multiple of PyTorch's: logits {ratios[0]:.2f}, gradients {ratios[1]:.2f}")
    assert max(ratios) < 1.1


@pytest.mark.parametrize(("autocast", "tolerance"), [(False, 1e-4), (True, 1e-2)])
def test_twenty_training_steps_follow_pytorchs_loss(torch, model, autocast, tolerance):
    def losses(context):
        trained, history = copy.deepcopy(model), []
        optimizer = torch.optim.AdamW(trained.parameters(), lr=3e-4)
        with context:
            for _ in range(20):
                with torch.autocast("cuda", torch.bfloat16, enabled=autocast):
                    _, loss = logits_and_loss(torch, trained)
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                history.append(loss.detach())
        return torch.stack(history)

    expected, ours = losses(nullcontext()), losses(gemmsteps.enabled())
    print(f"loss {expected[0]:.2f} to {expected[-1]:.2f}, differing by {(ours / expected - 1).abs().max():.1e}")
    assert expected[-1] < 0.95 * expected[0]
    torch.testing.assert_close(ours, expected, rtol=tolerance, atol=0)
