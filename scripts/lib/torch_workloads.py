"""Whole models of `transformers`, with random weights, as they are and under gemmsteps.enabled()."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from statistics import median
from typing import Any

import gemmsteps
import torch
import transformers
from torch import Tensor

from torch_profile import profile_step

Row = dict[str, Any]

SIDES: dict[str, Callable[[], AbstractContextManager[None]]] = {"pytorch": nullcontext, "gemmsteps": gemmsteps.enabled}
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
# Far more than rounding gives in these models, and far less than a wrong product does.
MOST_DIFFERENCE = {"f32": 1e-3, "bf16": 1e-1}
SAMPLE_SECONDS = 0.06
BUSY_SHARE = 0.9  # of the time; a GPU that works less is waiting for the host


def tokens(*shape: int) -> Tensor:
    return torch.randint(1000, 30000, shape)


def text(*shape: int) -> dict[str, Tensor]:
    return dict.fromkeys(("input_ids", "labels"), tokens(*shape))


def models() -> Iterator[tuple[str, Any, dict[str, Tensor]]]:
    """Each with its name and its inputs."""
    hf = transformers
    yield "GPT-2, 8×1024", hf.GPT2LMHeadModel(hf.GPT2Config(use_cache=False)), text(8, 1024)
    yield "BERT-base masked LM, 32×384", hf.BertForMaskedLM(hf.BertConfig()), text(32, 384)
    images = {"pixel_values": torch.randn(64, 3, 224, 224), "labels": torch.randint(1000, (64,))}
    yield "ViT-B/16, 64", hf.ViTForImageClassification(hf.ViTConfig(num_labels=1000)), images
    llama = hf.LlamaConfig(num_hidden_layers=4, use_cache=False)
    yield "Llama, 4 layers of width 4096, 2×2048", hf.LlamaForCausalLM(llama), text(2, 2048)
    t5 = hf.T5Config(d_model=768, d_ff=3072, num_layers=12, num_heads=12, decoder_start_token_id=0, use_cache=False)
    pairs = {"input_ids": tokens(32, 512), "labels": tokens(32, 128)}
    yield "T5-base, 32×512 to 128", hf.T5ForConditionalGeneration(t5), pairs
    qwen = hf.Qwen2Config(
        hidden_size=896,
        intermediate_size=4864,
        num_hidden_layers=24,
        num_attention_heads=14,
        num_key_value_heads=2,
        tie_word_embeddings=True,
        use_cache=False,
    )
    yield "Qwen2.5-0.5B, 8×1024", hf.Qwen2ForCausalLM(qwen), text(8, 1024)


@dataclass
class Workload:
    name: str
    precision: str
    mode: str
    model: Any
    inputs: dict[str, Tensor]

    def step(self) -> Tensor:
        """The forward pass, or both passes with the model's own loss. Returns some logits."""
        with torch.set_grad_enabled(self.mode == "training"):
            output = self.model(**self.inputs)
        if self.mode == "training":
            output.loss.backward()
            self.model.zero_grad()
        return output.logits.detach()[0].clone()

    def seconds(self, side: str, steps: int) -> float:
        with SIDES[side]():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(steps):
                self.step()
            torch.cuda.synchronize()
            return (time.perf_counter() - start) / steps

    def verify(self) -> Row:
        """Also the warm-up."""
        logits = {}
        gemmsteps.summary(reset=True)
        for side, context in SIDES.items():
            torch.manual_seed(0)  # for dropout
            with context():
                logits[side] = self.step().float()
        difference = float((logits["gemmsteps"] - logits["pytorch"]).norm() / logits["pytorch"].norm())
        if not difference < MOST_DIFFERENCE[self.precision]:
            raise ArithmeticError(f"{self.name}, {self.precision}: the logits differ by {difference:.1e}")
        calls = gemmsteps.summary()
        return {
            "difference": float(f"{difference:.1e}"),
            "calls": sum(calls.gemmsteps.values()),
            "calls_left_to_pytorch": sum(sum(reasons.values()) for reasons in calls.pytorch.values()),
        }

    def measure(self, rounds: int) -> Row:
        self.model.train(self.mode == "training")
        checks = self.verify()
        steps = 1 if self.precision == "f32" else math.ceil(SAMPLE_SECONDS / self.seconds("pytorch", 1))
        samples: dict[str, list[float]] = {side: [] for side in SIDES}
        for turn in range(rounds if self.precision == "f32" else 2 * rounds):  # bf16 is quicker, and closer
            for side in sorted(SIDES, reverse=turn % 2 == 0):
                samples[side].append(self.seconds(side, steps))
        times = {side: 1000 * median(seconds) for side, seconds in samples.items()}
        return {
            "model": self.name,
            "precision": self.precision,
            "mode": self.mode,
            **{f"{side}_ms": round(milliseconds, 2) for side, milliseconds in times.items()},
            "vs_pytorch": round(times["pytorch"] / times["gemmsteps"], 3),
            **checks,
        }

    def explain(self, row: Row) -> list[Row]:
        """Adds the GPU's time to what `measure` gave. Returns the time of each product, with the worst loss first."""
        self.model.train(self.mode == "training")
        profiles = {}
        for side, context in SIDES.items():
            with context():
                profiles[side] = profile = profile_step(self.step)
            row[f"{side}_gpu_ms"] = round(profile.busy / 1000, 2)
            row[f"{side}_products_ms"] = round(sum(profile.microseconds.values()) / 1000, 2)
        row["host_bound"] = [side for side in SIDES if row[f"{side}_gpu_ms"] < BUSY_SHARE * row[f"{side}_ms"]]
        products: list[Row] = [
            {"product": product, "calls": calls}
            | {f"{side}_us": round(profiles[side].microseconds[product] / calls, 1) for side in SIDES}
            for product, calls in profiles["pytorch"].calls.items()
        ]
        return sorted(products, key=lambda each: each["calls"] * (each["pytorch_us"] - each["gemmsteps_us"]))


def workloads(precisions: list[str]) -> list[Workload]:
    torch.manual_seed(0)
    with torch.device("cuda"):
        built = list(models())
    result = []
    for precision in precisions:
        for name, original, given in built:
            model = original if precision == "f32" else copy.deepcopy(original).to(DTYPES[precision])
            inputs = {key: x.to(model.dtype) if x.is_floating_point() else x for key, x in given.items()}
            unlabelled = {key: x for key, x in inputs.items() if key != "labels"}
            if model.config.is_encoder_decoder:
                unlabelled["decoder_input_ids"] = inputs["labels"]
            result.append(Workload(name, precision, "inference", model, unlabelled))
            result.append(Workload(name, precision, "training", model, inputs))
    return result
