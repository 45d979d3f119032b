"""Turn unlabelled text into question-answer pairs and a trained QA model."""

import importlib
from typing import TYPE_CHECKING, Any

from uqg_ray.errors import UserError as UserError

if TYPE_CHECKING:
    from uqg_ray.benchmark.comparisons import bench as bench
    from uqg_ray.commands.ask import ask as ask
    from uqg_ray.commands.evaluate import evaluate as evaluate
    from uqg_ray.commands.generate import generate as generate
    from uqg_ray.commands.generator import QuestionGenerator as QuestionGenerator
    from uqg_ray.commands.result import Result as Result
    from uqg_ray.commands.run import fetch as fetch
    from uqg_ray.commands.run import run as run
    from uqg_ray.commands.smoke import smoke as smoke
    from uqg_ray.commands.status import status as status
    from uqg_ray.commands.sweep import SweepResult as SweepResult
    from uqg_ray.commands.sweep import sweep as sweep
    from uqg_ray.commands.train import train as train
    from uqg_ray.corpus.contexts import contexts as contexts
    from uqg_ray.datasets.export import convert as convert
    from uqg_ray.reporting.page import report as report

# Imported at first use: `uqg_ray.qg` must work where Ray is not installed, and `uqg --help` must be quick.
_MODULES = {
    **{
        name: f"commands.{name}"
        for name in ("ask", "evaluate", "generate", "run", "smoke", "status", "sweep", "train")
    },
    "QuestionGenerator": "commands.generator",
    "Result": "commands.result",
    "SweepResult": "commands.sweep",
    "bench": "benchmark.comparisons",
    "contexts": "corpus.contexts",
    "convert": "datasets.export",
    "fetch": "commands.run",
    "report": "reporting.page",
}
__all__ = ["UserError", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
