"""A two-node Ray cluster on this machine, with token authentication, that listens on loopback only.

python cluster/local.py                  # stays up until Ctrl-C
python cluster/local.py -- COMMAND...    # runs one command against it, such as `ray job submit ...`
"""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from huggingface_hub.constants import HF_HOME
from ray.cluster_utils import Cluster

from uqg_ray.distributed.session import loopback_only


class LocalCluster:
    """Each node has its own temporary folder, and its own copies of the models that runs have trained."""

    def __init__(self, scratch: Path, home: str) -> None:
        self.scratch, self.home, self.ray = scratch, home, Cluster(enable_token_auth=True)
        self.nodes: list[Any] = []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"

    def add_node(self, cpus: int = 1, gpus: int = 0) -> Any:
        own = self.scratch / str(len(self.nodes))
        (own / "ray").mkdir(parents=True)  # Ray notes the cluster's address there
        head = {} if self.nodes else {"include_dashboard": True, "dashboard_port": self.port}
        places = {
            "HOME": self.home,
            "TMPDIR": str(own),
            "HF_HOME": HF_HOME,
            "HF_ASSETS_CACHE": str(own / "assets"),
        }
        with mock.patch.dict(os.environ, places):
            self.nodes.append(self.ray.add_node(num_cpus=cpus, num_gpus=gpus, temp_dir=str(own), **head))
        return self.nodes[-1]

    def kill_node(self, node: Any) -> None:
        self.ray.remove_node(node, allow_graceful=False)


@contextlib.contextmanager
def local_cluster(nodes: int = 2, cpus: int = 1) -> Iterator[LocalCluster]:
    with loopback_only() as home, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        cluster = LocalCluster(Path(scratch), home)
        try:
            for _ in range(nodes):
                cluster.add_node(cpus)
            yield cluster
        finally:
            cluster.ray.shutdown()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodes", type=int, default=2)
    parser.add_argument("--cpus", type=int, default=max(1, (os.cpu_count() or 2) // 2), help="for each node")
    parser.add_argument("command", nargs="*")
    options = parser.parse_args()
    with local_cluster(options.nodes, options.cpus) as cluster, contextlib.suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if options.command:
            return subprocess.call(options.command, env=os.environ | {"RAY_ADDRESS": cluster.address})
        (token := cluster.scratch / "token").write_text(os.environ["RAY_AUTH_TOKEN"])  # the folder is private
        print(
            f"export RAY_ADDRESS={cluster.address} RAY_AUTH_MODE=token RAY_AUTH_TOKEN_PATH={token}",
            flush=True,
        )
        signal.pause()
    return 0


if __name__ == "__main__":
    sys.exit(main())
