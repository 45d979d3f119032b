"""`bench`: each comparison, with its target."""

import contextlib
import importlib.util
import logging
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from uqg_ray.benchmark import ours, peers
from uqg_ray.benchmark.models import random_models, real_models
from uqg_ray.benchmark.workload import (
    Comparison,
    as_row,
    compared,
    rate,
    sample_paragraphs,
    targets_in,
    within_sentence,
)
from uqg_ray.hardware import Inference, best_device, compute_dtype, uses_int8
from uqg_ray.hub import model_folder
from uqg_ray.qa.loading import load_reader
from uqg_ray.qa.windows import WindowSettings
from uqg_ray.qg.asking import Target
from uqg_ray.qg.learners import AssistantLearner

_log = logging.getLogger("uqg_ray")
_GPU_SCALE = 32
_EXTENSIONS = ("avx512_bf16", "avx512_vnni", "amx_bf16", "amx_int8")


def bench(
    corpus: Sequence[str | os.PathLike[str]] = (),
    *,
    random_weights: bool = False,
    model: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Rates in questions a second, on the corpus's paragraphs or the sample's.

    With `model`, a run, it also times `generate` as a whole, and gives the scores of that run's reader.
    """
    for name in () if random_weights else real_models().values():
        model_folder(name)  # a download that fails should do so before any timing
    comparisons, scores = [], {}
    if model:
        from uqg_ray.benchmark.whole import generate_as_a_whole, reader_scores

        comparisons, scores = [generate_as_a_whole(model, corpus)], reader_scores(model)
    if corpus:
        from uqg_ray.corpus.contexts import CorpusSettings, contexts

        targets = targets_in(
            row["context"] for row in contexts(corpus, settings=CorpusSettings(min_words=40))
        )
    else:
        targets = targets_in(sample_paragraphs())
    device = best_device()
    # The Trainer imports DeepSpeed, which greets standard output.
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        models = random_models(Path(scratch)) if random_weights else real_models()
        for comparison in Bench(models, targets, _GPU_SCALE if device.type == "cuda" else 1).comparisons():
            _log.info("timed: %(what)s, against %(against)s", comparison)
            comparisons.append(comparison)
    # Older versions of torch do not say.
    capabilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
    return {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else f"{platform.machine()} CPU",
        "instruction_set": torch.backends.cpu.get_cpu_capability(),
        "extensions": [name for name in _EXTENSIONS if capabilities.get(name)],
        "threads": torch.get_num_threads(),
        "precision": _float_name() + " and int8" * uses_int8("int8", device),
        "random_weights": random_weights,
        "comparisons": comparisons,
        "reader": scores,
    }


@dataclass(frozen=True)
class Bench:
    models: dict[str, str]
    targets: list[Target]
    scale: float  # multiplies every count and batch size

    def comparisons(self) -> Iterator[Comparison]:
        yield from self.teachers()
        yield from self.students("base", "Student, BERT-base", "flan-t5-base", 3)
        yield from self.students("default", "Default student", "t5-small", 2)
        yield from self.training()

    def teachers(self) -> Iterator[Comparison]:
        name = self.models["base"]
        fast = self.rate(ours.asking(ours.teacher(name)), 256)
        paper = rate(peers.paper_schedule(name), self.targets, 1, warm_up=self.scale > 1)
        yield compared("Teacher, BERT-base", fast, "the paper's schedule", paper, 200)
        same = [within_sentence(target) for target in self.targets]
        paper = rate(peers.paper_schedule(name, padded=False), same, self.sized(2), warm_up=self.scale > 1)
        yield compared("Teacher, BERT-base", fast, "the paper's schedule, same window, unpadded", paper, None)
        full = self.rate(ours.asking(ours.teacher(name, attention="full")), 64)
        yield compared("Teacher, BERT-base", fast, "our full attention, same window", full, 8)

    def students(self, role: str, what: str, peer: str, target: float) -> Iterator[Comparison]:
        count = 1024 if role == "default" else 512
        precisions: list[Inference] = ["int8", "auto"] if uses_int8("int8", best_device()) else ["auto"]
        students = {precision: ours.student(self.models[role], precision) for precision in precisions}
        rates = {precision: self.rate(ours.asking(model), count) for precision, model in students.items()}
        engines = {"transformers": peers.t5_transformers(self.models[peer])}
        if importlib.util.find_spec("ctranslate2"):
            engines["CTranslate2 int8"] = peers.t5_ctranslate2(self.models[peer])
        for window, label, share in (("paragraph", "whole paragraphs", 8), ("sentence", "same window", 4)):
            prompts = [peers.t5_prompt(found, window) for found in self.targets]
            best, engine = max(
                (
                    self.rate(partial(_in_batches, translate, self.sized(size)), count // share, prompts),
                    engine,
                )
                for engine, translate in engines.items()
                for size in (count // 64, count // 16)
            )
            goal = target if window == "paragraph" else None
            yield compared(what, rates[precisions[0]], f"{peer}, {engine}, {label}", best, goal)
        for precision, model in students.items():
            flops = rates[precision] * ours.useful_flops(
                model.assistants[0], self.targets[: self.sized(count)]
            )
            peak = ours.peak_flops(precision, 8192 if self.scale > 1 else self.sized(2048))
            kind = "int8" if precision == "int8" else _float_name()
            yield compared(f"{what}, {kind}, GFLOP/s", flops / 1e9, "a large matrix product", peak / 1e9, 0.6)

    def training(self) -> Iterator[Comparison]:
        name, rows = self.models["default"], [as_row(target) for target in self.targets]

        def generator(attention: str, batch_size: int, count: int) -> float:
            learner = AssistantLearner(ours.generator(name, attention=attention))
            return self.rate(ours.training(learner, self.sized(batch_size)), count, rows)

        stepwise = max(generator("full", size, 16) for size in (2, 4))
        packed = max(generator("prefix", size, 192) for size in (24, 48))
        yield compared("Training a generator", packed, "one sequence a token", stepwise, 8)
        if importlib.util.find_spec("accelerate"):  # which the Trainer needs
            size = self.sized(8)
            fast = self.rate(ours.training(load_reader(model_folder(name), WindowSettings()), size), 96, rows)
            padded = self.rate(peers.trainer(name, size), 32, rows)
            yield compared("Training the reader", fast, "the Trainer, padded to 384", padded, 2.5)

    def rate(self, work: Callable[[list[Any]], object], count: int, items: Sequence[Any] = ()) -> float:
        return rate(work, items or self.targets, self.sized(count), warm_up=self.sized(count // 4))

    def sized(self, count: int) -> int:
        return max(1, round(count * self.scale))


def _in_batches(translate: peers.Translate, size: int, prompts: list[str]) -> list[str]:
    return translate(prompts, size)


def _float_name() -> str:
    return str(compute_dtype("auto", best_device())).removeprefix("torch.")
