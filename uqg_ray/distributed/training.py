"""Running the training loop on Ray Train."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import ray.train
from ray.train.backend import Backend, BackendConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from uqg_ray.distributed.resources import Pool
from uqg_ray.distributed.session import keep_off_the_terminal
from uqg_ray.distributed.work import Training
from uqg_ray.errors import UserError
from uqg_ray.storage import Location

_RESTARTS = 2


class _SharedDevices(Backend):
    share_cuda_visible_devices = True  # NCCL must see a node's other GPUs


class _OwnProcessGroup(BackendConfig):
    """The loop joins its own process group, because TorchTrainer's listens on every interface."""

    backend_cls = _SharedDevices


class _Trainer(DataParallelTrainer):
    def _register_sigint_handler(self, controller: object) -> None:
        """Ray's handler would end the whole process without a word, and stay in place after training."""


def train(job: Training, pool: Pool, on_progress: Callable[[dict[str, Any]], None]) -> None:
    """Returns when the job's folder holds the model. A restart resumes from the last checkpoint."""

    refusal = job.folder / "ray/refusal.json"

    def work() -> None:
        from uqg_ray.distributed.loop import run_worker

        try:
            if not refusal.exists():
                run_worker(job, threads=int(pool.cpus))
        except UserError as error:  # no restart can mend it
            refusal.write_json(str(error))

    keep_off_the_terminal("ray.train")
    trainer = _Trainer(
        work,
        backend_config=_OwnProcessGroup(),
        scaling_config=ray.train.ScalingConfig(
            num_workers=pool.size,
            use_gpu=bool(pool.gpus),
            resources_per_worker={"GPU": pool.gpus} if pool.gpus else {"CPU": pool.cpus},
        ),
        run_config=ray.train.RunConfig(
            name="ray",
            storage_path=job.folder.path,
            storage_filesystem=job.folder.filesystem,
            failure_config=ray.train.FailureConfig(max_failures=_RESTARTS),
        ),
    )
    (job.folder / "ray").remove()  # what Ray kept of an earlier attempt; our checkpoint lies beside it
    with _watching(job.folder / "progress.json", on_progress):
        trainer.fit()
    if message := refusal.read_json():
        raise UserError(message)
    for scaffold in ("ray", "checkpoint", "progress.json"):
        (job.folder / scaffold).remove()


@contextlib.contextmanager
def _watching(file: Location, on_change: Callable[[dict[str, Any]], None]) -> Iterator[None]:
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(1):
            with contextlib.suppress(OSError):
                if progress := file.read_json():
                    on_change(progress)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
