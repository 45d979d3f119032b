"""Turn unlabelled text into question-answer pairs and a trained QA model."""

import importlib
from typing import TYPE_CHECKING, Any

from uqg_ray.errors import UserError

if TYPE_CHECKING:
    from uqg_ray.benchmark.comparisons import bench
    from uqg_ray.corpus.contexts import contexts
    from uqg_ray.datasets.export import convert
    from uqg_ray.pipeline.commands import Result, fetch, generate, run, train
    from uqg_ray.pipeline.evaluation import evaluate

__all__ = [
    "Result",
    "UserError",
    "bench",
    "contexts",
    "convert",
    "evaluate",
    "fetch",
    "generate",
    "run",
    "train",
]

# Imported at first use: `uqg_ray.qg` must work where Ray is not installed, and `uqg --help` must be quick.
_MODULES = {
    "bench": "benchmark.comparisons",
    "contexts": "corpus.contexts",
    "convert": "datasets.export",
    "evaluate": "pipeline.evaluation",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES.get(name, 'pipeline.commands')}"), name)
