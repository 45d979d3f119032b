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
from uqg_ray.benchmark.workload import as_row, rate, sample_paragraphs, targets_in
from uqg_ray.hardware import best_device, compute_dtype
from uqg_ray.hub import model_folder
from uqg_ray.qa.reader import Reader
from uqg_ray.qa.windows import WindowSettings
from uqg_ray.qg.asking import Target
from uqg_ray.qg.learners import AssistantLearner

Comparison = dict[str, Any]

_log = logging.getLogger("uqg_ray")
_GPU_SCALE = 32


def bench(corpus: Sequence[str | os.PathLike[str]] = (), *, random_weights: bool = False) -> dict[str, Any]:
    """Rates in questions a second, on the corpus's paragraphs or the sample's."""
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
        comparisons = []
        for comparison in Bench(models, targets, _GPU_SCALE if device.type == "cuda" else 1).comparisons():
            _log.info("timed: %(what)s, against %(against)s", comparison)
            comparisons.append(comparison)
    return {
        "device": torch.cuda.get_device_name() if device.type == "cuda" else f"{platform.machine()} CPU",
        "instruction_set": torch.backends.cpu.get_cpu_capability(),
        "threads": torch.get_num_threads(),
        "precision": str(compute_dtype("auto", device)).removeprefix("torch."),
        "random_weights": random_weights,
        "comparisons": comparisons,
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
        yield _compared("Teacher, BERT-base", fast, "the paper's schedule", paper, 200)
        full = self.rate(ours.asking(ours.teacher(name, attention="full")), 32)
        yield _compared("Teacher, BERT-base", fast, "our full attention, same window", full, 8)

    def students(self, role: str, what: str, peer: str, target: float) -> Iterator[Comparison]:
        student, count = ours.student(self.models[role]), 512 if role == "default" else 256
        fast = self.rate(ours.asking(student), count)
        engines = {"transformers": peers.t5_transformers(self.models[peer])}
        if importlib.util.find_spec("ctranslate2"):
            engines["CTranslate2 int8"] = peers.t5_ctranslate2(self.models[peer])
        for window, label in (("paragraph", "whole paragraphs"), ("sentence", "same window")):
            prompts = [peers.t5_prompt(found, window) for found in self.targets]
            best, engine = max(
                (
                    self.rate(
                        partial(_in_batches, translate, self.sized(size)),
                        count // 4 * (1 + (window == "sentence")),
                        prompts,
                    ),
                    engine,
                )
                for engine, translate in engines.items()
                for size in (count // 32, count // 8)
            )
            yield _compared(
                what, fast, f"{peer}, {engine}, {label}", best, target if window == "paragraph" else None
            )
        flops = fast * ours.useful_flops(student.assistants[0], self.targets[: self.sized(count)])
        yield _compared(
            f"{what}, GFLOP/s", flops / 1e9, "a large matrix product", self.peak_flops() / 1e9, 0.6
        )

    def training(self) -> Iterator[Comparison]:
        name, rows = self.models["default"], [as_row(target) for target in self.targets]

        def generator(attention: str, batch_size: int, count: int) -> float:
            learner = AssistantLearner(ours.generator(name, attention=attention))
            return self.rate(ours.training(learner, self.sized(batch_size)), count, rows)

        stepwise = max(generator("full", size, 16) for size in (2, 4))
        yield _compared(
            "Training a generator", generator("prefix", 16, 192), "one sequence a token", stepwise, 8
        )
        if importlib.util.find_spec("accelerate"):  # which the Trainer needs
            size = self.sized(8)
            fast = self.rate(ours.training(Reader(model_folder(name), WindowSettings()), size), 96, rows)
            padded = self.rate(peers.trainer(name, size), 32, rows)
            yield _compared("Training the reader", fast, "the Trainer, padded to 384", padded, 2.5)

    def peak_flops(self) -> float:
        device, side = best_device(), 8192 if self.scale > 1 else self.sized(2048)
        matrix = torch.randn(side, side, device=device).to(compute_dtype("auto", device))
        products = max(
            rate(lambda many: [(matrix @ m.T).shape for m in many], [matrix], 10, 2) for _ in range(3)
        )
        return 2 * side**3 * products

    def rate(self, work: Callable[[list[Any]], object], count: int, items: Sequence[Any] = ()) -> float:
        return rate(work, items or self.targets, self.sized(count), warm_up=self.sized(count // 4))

    def sized(self, count: int) -> int:
        return max(1, round(count * self.scale))


def _in_batches(translate: peers.Translate, size: int, prompts: list[str]) -> list[str]:
    return translate(prompts, size)


def _compared(what: str, ours: float, against: str, theirs: float, target: float | None) -> Comparison:
    return {
        "what": what,
        "ours": ours,
        "against": against,
        "theirs": theirs,
        "ratio": ours / theirs,
        "target": target,
    }
