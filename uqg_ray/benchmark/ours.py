"""Our side: text in and text out, through the code that the stages use."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from uqg_ray.benchmark.workload import TOKENS, rate, single_threaded
from uqg_ray.hardware import Inference, best_device, compute_dtype, for_training, uses_int8
from uqg_ray.learning import Learner, Row, Schedule
from uqg_ray.qg.asking import Target, ask
from uqg_ray.qg.decoding import Decoded, Teacher
from uqg_ray.qg.layout import Layout, passage
from uqg_ray.qg.learners import OWN_TOKENS
from uqg_ray.qg.models import Generator
from uqg_ray.qg.penalties import Penalties
from uqg_ray.qg.pretrained import pretrained_discriminator, pretrained_generator

# The shortcuts of the built-in recipes, `paper` aside.
LAYOUT = Layout(question_tokens=1 + TOKENS)
PENALTIES = Penalties(ramp_tokens=6, shortlist=True)


def generator(name: str, **layout: Any) -> Generator:
    """One that never ends a question early, with as long a shortlist as training can give."""
    model = pretrained_generator(name, replace(LAYOUT, **layout))
    model.bias.data[model.vocabulary.question_mark] = -1e4
    model.own_tokens = list(range(model.shape.vocabulary))[-OWN_TOKENS:]
    return model


def student(name: str, precision: Inference = "int8") -> Teacher:
    return Teacher([generator(name).for_decoding(precision)], penalties=PENALTIES)


def teacher(name: str, **layout: Any) -> Teacher:
    assistants = [generator(name, **layout).for_decoding("int8") for _ in range(2)]
    judge = pretrained_discriminator(name, assistants[0].layout, ["copy", "lm"]).for_decoding("int8")
    return Teacher(assistants, judge, "discriminator", PENALTIES, top_k=10)


def asking(model: Teacher) -> Callable[[list[Target]], list[tuple[str, Decoded]]]:
    """On a CPU, each core takes a share by itself, as the stages' actors do."""

    def write(targets: list[Target]) -> list[tuple[str, Decoded]]:
        with single_threaded() as threads, ThreadPoolExecutor(threads) as pool:
            size = -(-len(targets) // (threads if best_device().type == "cpu" else 1))
            shares = (targets[start : start + size] for start in range(0, len(targets), size))
            return list(chain.from_iterable(pool.map(lambda share: list(ask(model, share)), shares)))

    return write


def training(learner: Learner, batch_size: int) -> Callable[[list[Row]], None]:
    """The training loop's arithmetic, without Ray and DeepSpeed."""
    device = best_device()
    optimizer = learner.to(device).optimizer(Schedule())

    def train(rows: list[Row]) -> None:
        rows = sorted(rows, key=learner.length)
        for start in range(0, len(rows), batch_size):
            batch = [tensor.to(device) for tensor in learner.collate(rows[start : start + batch_size])]
            with for_training("auto", device):
                loss = learner(*batch).mean()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(learner.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

    return train


def useful_flops(model: Generator, targets: Sequence[Target]) -> float:
    """The operations in the weight products that a question can't do without: no padding, no attention."""
    shape = model.shape
    passages = (passage(model.vocabulary, model.layout, t.context, t.answer, t.sentence) for t in targets)
    prompts = list(map(model.prompt, passages))
    encoded = sum(len(prompt.tokens) for prompt in prompts)
    keys_and_values = 2 * shape.width**2
    layer = 2 * keys_and_values + 2 * shape.width * shape.inner
    cached_token = (shape.layers - 1) * layer + keys_and_values
    mask_token = shape.layers * layer + shape.width * (shape.width + len(model.own_tokens))
    return 2 * ((encoded / len(targets) + TOKENS) * cached_token + TOKENS * mask_token)


def peak_flops(precision: Inference, side: int) -> float:
    """Of the best of three large matrix products, in the precision that the student's have."""
    device = best_device()
    matrix = torch.randn(side, side, device=device).to(compute_dtype(precision, device))
    product: Callable[[], Tensor] = partial(torch.mm, matrix, matrix.T)
    if uses_int8(precision, device):
        product = partial(torch._int_mm, whole := matrix.to(torch.int8), whole.T)
    return 2 * side**3 * max(rate(lambda many: [f().shape for f in many], [product], 10, 2) for _ in range(3))
