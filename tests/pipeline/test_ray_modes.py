"""With no cluster the driver starts a private Ray; under `ray job submit` it joins the cluster."""

import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil
import pyarrow.parquet as pq
import pytest

from uqg_ray.distributed.session import loopback_only

PROJECT = Path(__file__).parents[2]


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def test_an_embedded_ray_keeps_to_loopback_and_trains_with_no_compiler(files, encoder, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    programs = tmp_path / "bin"  # Ray needs a shell
    programs.mkdir()
    (programs / "bash").symlink_to(shutil.which("bash"))
    environment = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
    environment |= {
        "HOME": str(home),
        "PATH": str(programs),
        "CXX": "none",
        "PYTHONPATH": os.pathsep.join([str(PROJECT), *sys.path]),
    }
    command = [
        "train",
        "--data",
        files["labels"],
        "--out",
        "out",
        "--set",
        f"reader.model={encoder()}",
        "--set",
        "resources.train_workers=2",
    ]
    driver = psutil.Popen(
        [sys.executable, "-m", "uqg_ray", *command],
        cwd=tmp_path,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    )
    addresses, head_configurations = set(), set()
    deadline = time.monotonic() + 120
    while driver.poll() is None:
        if time.monotonic() > deadline:
            driver.terminate()
        time.sleep(0.3)
        try:
            for process in driver.children(recursive=True):
                addresses |= {
                    end for link in process.net_connections() for end in (link.laddr, link.raddr) if end
                }
                if any(word.endswith("dashboard/dashboard.py") for word in process.cmdline()):
                    head_configurations.add(
                        Path(process.environ()["HOME"], "ray_bootstrap_config.yaml").read_text()
                    )
        except (psutil.Error, FileNotFoundError):
            continue  # a process ended while we looked
    messages = driver.stderr.read()
    assert driver.returncode == 0, messages
    assert [line.split(":")[0] for line in messages.splitlines() if " left" not in line] == [
        "labels",
        "reader",
    ]
    assert len(addresses) > 5
    assert [address for address in addresses if not is_loopback(address)] == []
    assert head_configurations == {"{}"}  # which keeps the head from asking cloud metadata services
    assert not (home / ".ray").exists()
    assert (tmp_path / "out/reader/model.safetensors").exists()


def test_ctrl_c_during_training_gets_one_line_and_its_own_status(files, encoder, tmp_path):
    command = [sys.executable, "-m", "uqg_ray", "train", "--data", files["labels"], "--out", str(tmp_path)]
    command += ["--set", f"reader.model={encoder()}", "--set", "reader.training.min_steps=20000"]
    driver = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell job ignores it
    )
    while driver.poll() is None and not any(tmp_path.glob("stages/reader/*/progress.json")):
        time.sleep(0.3)
    driver.send_signal(signal.SIGINT)
    messages = driver.communicate(timeout=120)[1]
    assert (driver.returncode, messages.splitlines()[-1]) == (130, "uqg: interrupted; finished work is kept")


@pytest.fixture
def cluster():
    from ray.cluster_utils import Cluster

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with loopback_only() as home, tempfile.TemporaryDirectory() as scratch:
        node = {"num_cpus": 2, "object_store_memory": 200 << 20, "temp_dir": scratch}
        with mock.patch.dict(os.environ, HOME=home):
            started = Cluster(
                initialize_head=True,
                head_node_args=node | {"include_dashboard": True, "dashboard_port": port},
            )
        try:
            yield f"http://127.0.0.1:{port}", Path(scratch)
        finally:
            started.shutdown()


def test_a_job_joins_the_cluster(cluster, files, spacy_model, tmp_path):
    address, scratch = cluster
    submit = [
        sys.executable,
        "-m",
        "ray.scripts.scripts",
        "job",
        "submit",
        "--address",
        address,
        "--working-dir",
        str(PROJECT),
    ]
    job = [
        sys.executable,
        "-m",
        "jobs.generate",
        "--corpus",
        files["corpus"],
        "--out",
        str(tmp_path),
        "--strategy",
        "copy",
    ]
    job += ["--set", "annotator.kind=spacy", "--set", f"annotator.model={spacy_model}"]
    done = subprocess.run([*submit, "--", *job], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert pq.read_table(tmp_path / "questions").num_rows > 40
    assert "MapBatches" in "".join(
        log.read_text() for log in scratch.glob("session_latest/logs/ray-data/*.log")
    )
