"""Our side: text in and text out, through the code that the stages use."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from statistics import fmean
from typing import Any

import torch

from uqg_ray.benchmark.workload import TOKENS, single_threaded
from uqg_ray.hardware import best_device, for_inference, for_training
from uqg_ray.learning import Learner, Row, Schedule
from uqg_ray.qg.asking import Target, ask
from uqg_ray.qg.decoding import Decoded, Teacher
from uqg_ray.qg.layout import Layout, passage
from uqg_ray.qg.models import Generator
from uqg_ray.qg.pretrained import pretrained_discriminator, pretrained_generator


def generator(name: str, **layout: Any) -> Generator:
    """One that never ends a question early."""
    model = pretrained_generator(name, Layout(question_tokens=1 + TOKENS, **layout))
    model.bias.data[model.vocabulary.question_mark] = -1e4
    return model


def student(name: str, **layout: Any) -> Teacher:
    return Teacher([for_inference(generator(name, **layout), "auto")])


def teacher(name: str, **layout: Any) -> Teacher:
    assistants = [for_inference(generator(name, **layout), "auto") for _ in range(2)]
    judge = for_inference(pretrained_discriminator(name, assistants[0].layout, ["copy", "lm"]), "auto")
    return Teacher(assistants, judge, "discriminator", top_k=10)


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
    """The operations in the weight products that one question can't do without: no padding, no attention."""
    shape = model.shape
    passages = (passage(model.vocabulary, model.layout, t.context, t.answer, t.sentence) for t in targets)
    prompt = fmean(len(model.prompt(found).tokens) for found in passages)
    keys_and_values = 2 * shape.width**2
    layer = 2 * keys_and_values + 2 * shape.width * shape.inner
    cached_token = (shape.layers - 1) * layer + keys_and_values
    mask_token = shape.layers * layer + shape.width * (shape.width + shape.vocabulary)
    return 2 * ((prompt + TOKENS) * cached_token + TOKENS * mask_token)
