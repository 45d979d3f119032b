"""Running the training loop on Ray Train."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any

import ray.train
from ray.train.backend import Backend, BackendConfig
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError, WorkerHealthCheckFailedError
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from uqg_ray import hub
from uqg_ray.distributed.resources import Pool
from uqg_ray.distributed.session import keep_off_the_terminal
from uqg_ray.distributed.work import Training
from uqg_ray.errors import UserError
from uqg_ray.storage import Location

_RESTARTS = 2  # without a new checkpoint
_log = logging.getLogger("uqg_ray")


class _SharedDevices(Backend):
    share_cuda_visible_devices = True  # NCCL must see a node's other GPUs


class _OwnProcessGroup(BackendConfig):
    """The loop joins its own process group, because TorchTrainer's listens on every interface."""

    backend_cls = _SharedDevices


class _Trainer(DataParallelTrainer):
    def _register_sigint_handler(self, controller: object) -> None:
        """Ray's handler would end the whole process without a word, and stay in place after training."""


def train(job: Training, pool: Callable[[], Pool], on_progress: Callable[[dict[str, Any]], None]) -> None:
    """Returns when the job's folder holds the model.

    After a failure it resumes from the last checkpoint, with the pool that the cluster then has room for.
    """
    keep_off_the_terminal("ray.train")
    checkpoint, failures = job.folder / "checkpoint", 0
    with _watching(job.folder / "progress.json", on_progress):
        while True:
            saved = checkpoint.changed_at()
            if not (error := _fit(job, pool())):
                break
            if isinstance(error, WorkerGroupStartupTimeoutError):
                _log.info("waiting for the cluster to have room for the training workers")
            elif (failures := 1 if checkpoint.changed_at() > saved else failures + 1) > _RESTARTS:
                if isinstance(error, WorkerHealthCheckFailedError):
                    raise UserError("training workers keep dying; they may be short of memory") from error
                raise error
    for scaffold in ("ray", "checkpoint", "progress.json"):
        (job.folder / scaffold).remove()


def _fit(job: Training, pool: Pool) -> Exception | None:
    """The failure, if it is one that a restart may mend."""
    revisions = dict(hub.REVISIONS)

    def work() -> None:
        from uqg_ray.distributed.loop import run_worker

        run_worker(job, int(pool.cpus), revisions)

    (job.folder / "ray").remove()  # what Ray kept of an earlier attempt; our checkpoint lies beside it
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
            failure_config=ray.train.FailureConfig(max_failures=0, controller_failure_limit=0),
        ),
    )
    try:
        trainer.fit()
    except ray.train.ControllerError as error:
        causes = [error.controller_failure]
    except ray.train.WorkerGroupError as error:
        causes = [*error.worker_failures.values()]
    else:
        return None
    for cause in causes:
        if isinstance(cause, UserError | OSError):
            raise cause
    return causes[0]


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
