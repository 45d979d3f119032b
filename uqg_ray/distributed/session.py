"""Joining a Ray cluster, or starting an embedded one that keeps to this machine."""

import contextlib
import logging
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray._private import auto_init_hook, ray_constants

_WORKER_ENVIRONMENT = {
    # glibc's caches of small blocks keep freed tensors from merging, so the heap would grow with every new
    # batch shape. And Ray Train runs the loop in a thread, whose own arena would not keep its memory.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0:glibc.malloc.arena_max=1",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}
_DRIVER_ENVIRONMENT = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",  # how soon the end of training is noticed
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one more process to start, whose warning we don't use
}
_WINDING_DOWN = 1  # seconds
_TOKEN = secrets.token_hex(32)  # one for the process, since Ray reads it once


def joins_a_cluster() -> bool:
    return os.environ.get("RAY_ADDRESS", "local") != "local"


def log_folder() -> Path:
    """Where this node's Ray, and its workers and their libraries, write all that they say."""
    return Path(ray._private.worker.global_worker.node.get_logs_dir_path())


@contextlib.contextmanager
def ray_session() -> Iterator[None]:
    """The caller's Ray if it runs; else the one at RAY_ADDRESS, as under `ray job submit`; else our own."""
    if ray.is_initialized():
        yield
        return
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, _DRIVER_ENVIRONMENT))
        quiet = {"log_to_driver": False, "logging_level": logging.ERROR}
        if joins_a_cluster():
            ray.init(runtime_env={"env_vars": _WORKER_ENVIRONMENT}, **quiet)
        else:
            # Workers keep the user's home, and with it their model caches.
            environment = _WORKER_ENVIRONMENT | {"HOME": str(Path.home())}
            private_home = stack.enter_context(loopback_only())
            with mock.patch.dict(os.environ, HOME=private_home):
                ray.init(
                    address="local",
                    include_dashboard=False,
                    object_store_memory=256 << 20,  # rows travel through the run folder
                    runtime_env={"env_vars": environment},
                    **quiet,
                )
        # Ray prints the cluster's notices to stdout whatever `log_to_driver` says, and would spoil --json.
        notices = partial(_keep_notice, log_folder() / "uqg-notices.log")
        stack.enter_context(mock.patch.object(ray._private.worker, "print_to_stdstream", notices))
        stack.callback(ray.shutdown)
        try:
            yield
        except BaseException:
            # A thread that is still at work would start a new Ray, with none of our precautions.
            auto_init_hook.enable_auto_connect = False
            # Ray Data's threads wind down unjoined. One that calls Ray after its shutdown ends the process.
            time.sleep(_WINDING_DOWN)
            raise


def _keep_notice(file: Path, notice: dict[str, Any], **_: object) -> None:
    with file.open("a", encoding="utf-8") as log:
        print(*notice["lines"], sep="\n", file=log)


@contextlib.contextmanager
def loopback_only() -> Iterator[str]:
    """Settings, and a HOME to start it with, under which a Ray head keeps to loopback and calls nobody.

    A head asks cloud metadata services where it runs, even with usage statistics off, unless its home
    holds a cluster configuration. There is no switch for that.
    """
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, despite its name
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN),  # else Ray writes one into the home
    }
    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, environment),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # Ray read the variable when imported
    ):
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        yield home


def keep_off_the_terminal(library: str) -> None:
    """Ray's own log files still get everything, and failures reach us as exceptions."""
    for handler in logging.getLogger(library).handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.setLevel(logging.CRITICAL)
