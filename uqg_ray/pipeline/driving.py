"""Doing a command's work in its folder: as the only driver, and through faults of the storage."""

import contextlib
import errno
import logging
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from uqg_ray.errors import UserError, first_line
from uqg_ray.pipeline.runner import Runner

Result = TypeVar("Result")
_FULL = (errno.ENOSPC, errno.EDQUOT)
_LASTING = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EFBIG)
_FRUITLESS_TRIES = 3
_log = logging.getLogger("uqg_ray")


@contextlib.contextmanager
def holding(runner: Runner) -> Iterator[Runner]:
    """Ray stops before the lease is given up, so no worker of ours meets the next driver's."""
    with contextlib.ExitStack() as stack:
        with runner.root.must_be_writable():
            stack.enter_context(runner.lease)
        yield stack.enter_context(runner)


def patiently(runner: Runner, work: Callable[[], Result]) -> Result:
    """Finished work is never redone, so the cure for any passing fault is to start again."""
    failures, made = 0, runner.made
    while True:
        try:
            return work()
        except OSError as error:
            if error.errno in _FULL:
                raise UserError(
                    f"a disk is full ({first_line(error)}); free some space and run the command again"
                ) from error
            failures, made = 1 if runner.made > made else failures + 1, runner.made
            if error.errno not in _LASTING and failures < _FRUITLESS_TRIES:
                _log.warning("the storage failed (%s); waiting to go on", first_line(error))
                if _answers_again(runner):
                    continue
            raise UserError(f"the storage failed: {first_line(error)}; finished work is kept") from error


def _answers_again(runner: Runner) -> bool:
    deadline = time.monotonic() + runner.recipe.resources.outage_seconds
    while time.monotonic() < deadline:
        time.sleep(2)
        with contextlib.suppress(OSError):
            runner.lease.beat()
            runner.lease.check()
            return True
    return False
