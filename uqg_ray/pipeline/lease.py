"""One driver to a folder. Object stores have no locks, so a driver keeps rewriting a file while it lives.

The same file tells `uqg status` what the driver is doing.
"""

import contextlib
import logging
import os
import socket
import threading
import time
import uuid
from typing import Any, Self

from uqg_ray.errors import UserError
from uqg_ray.storage import Location

FILE = "uqg-driver.json"
SILENCE = 15.0  # seconds without a beat, after which a driver counts as dead
_BEAT = 2.0
_CLOCK_SKEW = 300.0
_log = logging.getLogger("uqg_ray")


class Lease:
    def __init__(self, root: Location) -> None:
        self.root, self.file = root, root / FILE
        self.progress: dict[str, Any] = {}
        self._owner = uuid.uuid4().hex
        self._rival: dict[str, Any] | None = None
        self._ended = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._wait_for_silence()
        self._write()
        time.sleep(0.1 if self.root.is_local else 1)  # of two that start together, the later write wins
        self.beat()
        self.check()
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._heart.join()
        with contextlib.suppress(OSError):
            if not self._rival:
                self.file.remove()

    def beat(self) -> None:
        holder = self.file.read_json()
        if holder and holder["owner"] != self._owner:
            self._rival = holder
        elif not self._rival:
            self._write()

    def check(self) -> None:
        """Stop if another driver has the folder, as it may after this one was suspended."""
        if self._rival:
            raise UserError("{} is in use by process {pid} on {host}".format(self.root, **self._rival))

    def _wait_for_silence(self) -> None:
        if not (first := self.file.read_json()) or time.time() - first["time"] > _CLOCK_SKEW:
            return
        _log.debug("waiting to see whether process %(pid)s on %(host)s still works here", first)
        deadline = time.monotonic() + SILENCE
        while time.monotonic() < deadline and (holder := self.file.read_json()):
            self._rival = holder if holder != first else None
            self.check()
            time.sleep(0.5)

    def _write(self) -> None:
        who = {"owner": self._owner, "host": socket.gethostname(), "pid": os.getpid()}
        self.file.write_json(who | {"time": time.time(), "progress": self.progress})

    def _keep_beating(self) -> None:
        while not self._ended.wait(_BEAT):
            with contextlib.suppress(OSError):  # the stage that runs will meet the same fault
                self.beat()
