"""With no cluster the driver starts a private Ray; under `ray job submit` it joins the cluster."""

import ipaddress
import os
import shutil
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest

import uqg_ray
from cluster.local import local_cluster
from tests.processes import PROJECT, as_options, ended, start, submit, wait_for
from tests.toy_runs import published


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
    deadline = time.monotonic() + 300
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
    settings = as_options({"reader.model": encoder(), "reader.training.min_steps": 20000})
    driver = start("train", "--data", files["labels"], "--out", tmp_path, *settings)
    wait_for(lambda: any(tmp_path.glob("stages/reader/*/progress.json")), driver)
    driver.send_signal(signal.SIGINT)
    status, said = ended(driver)
    assert (status, said.splitlines()[-1]) == (130, "uqg: interrupted; finished work is kept")


def test_a_job_joins_a_cluster_that_wants_a_token(files, toy_spacy, tmp_path):
    options = ["--corpus", files["corpus"], "--out", tmp_path, "--strategy", "copy", *as_options(toy_spacy)]
    with local_cluster() as cluster:
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(f"{cluster.address}/api/jobs/")
        status, said = ended(submit(cluster, "generate", *options))
        assert status == 0, said
        assert uqg_ray.status(tmp_path)["logs"].startswith(str(cluster.scratch))
    assert len(published(tmp_path)) > 40
