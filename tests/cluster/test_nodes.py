"""Several nodes, and a real S3 server. They need SeaweedFS's `weed`, and the right to make namespaces."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyarrow import fs

import uqg_ray
from cluster.local import local_cluster
from tests.processes import as_options, ended, start, submit, wait_for
from tests.toy_annotators import toy_paragraphs
from tests.toy_runs import published, write_lines
from uqg_ray.storage import Location

pytestmark = pytest.mark.slow


class S3Server:
    def __init__(self, folder):
        self.folder, self.ports = folder, {}
        for part in ("master", "volume", "filer", "s3"):
            for suffix in (".port", ".port.grpc"):
                with socket.create_server(("127.0.0.1", 0)) as free:
                    self.ports[part + suffix] = free.getsockname()[1]
        self.endpoint = f"http://127.0.0.1:{self.ports['s3.port']}"

    def start(self):
        options = [f"-{name}={port}" for name, port in self.ports.items()]
        options += [
            "-s3",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            f"-dir={self.folder}",
            "-master.telemetry=false",
        ]
        options += ["-volume.max=40", "-master.volumeSizeLimitMB=256", "-s3.port.iceberg=0"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(["weed", "server", *options], stdout=log, stderr=log)
        wait_for(self._answers)

    def _answers(self):
        try:
            fs.S3FileSystem(endpoint_override=self.endpoint, allow_bucket_creation=True).create_dir("bucket")
            Location.of("s3://bucket/probe").write_text("up")
        except OSError:
            assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
            return False
        return True

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def s3(tmp_path_factory, monkeypatch):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS")
    server = S3Server(tmp_path_factory.mktemp("s3"))
    keys = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test-secret", "DEFAULT_REGION": "us-east-1"}
    for name, value in (keys | {"EC2_METADATA_DISABLED": "true", "ENDPOINT_URL": server.endpoint}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server.start()
    yield server
    server.kill()


def test_a_run_on_s3_outlives_a_node_and_an_outage(run, s3, tmp_path):
    documents = [{"id": str(number), "text": text} for number, text in enumerate(toy_paragraphs(300))]
    corpus = write_lines(tmp_path / "corpus.jsonl", documents)
    uqg_ray.generate(corpus, tmp_path / "clean", model=run[0])
    Location.of("s3://bucket/corpus.jsonl").copy_from(Location.of(corpus))
    Location.of("s3://bucket/student").copy_files_from(Location.of(run[0] / "student"))
    out = Location.of("s3://bucket/out")

    def made(stage):
        return sum(name.endswith(".parquet") for name in (out / f"stages/{stage}/shards").names())

    with local_cluster() as cluster:
        places = ["--corpus", "s3://bucket/corpus.jsonl", "--model", "s3://bucket/student", "--out", out]
        job = submit(cluster, "generate", *places, "--set", "shard_contexts=2")
        wait_for(lambda: made("annotations") > 10, job)
        s3.kill()
        time.sleep(20)
        s3.start()
        wait_for(lambda: len(list(cluster.scratch.glob("*/assets/*/*/*/*/config.json"))) == 2, job)
        assert uqg_ray.status(str(out))["state"] == "running"
        cluster.kill_node(cluster.nodes[1])
        assert made("questions") < 100
        status, said = ended(job)
        assert status == 0, said
        assert "the storage failed" in said
    Location.of(tmp_path / "copy/questions").copy_files_from(out / "questions")
    ours, clean = (
        {key: row["question"] for key, row in published(tmp_path / n).items()} for n in ("copy", "clean")
    )
    assert ours == clean


def test_training_on_s3_goes_on_with_the_node_that_is_left(files, encoder, s3):
    out = Location.of("s3://bucket/trained")
    settings = {
        "reader.model": encoder(),
        "reader.training.min_steps": 600,
        "resources.checkpoint_seconds": 1,
    }
    with local_cluster() as cluster:
        options = as_options(settings | {"resources.train_workers": 2})
        driver = start("train", "--data", files["labels"], "--out", out, *options, env=_joining(cluster))
        stage = out / "stages/reader"
        wait_for(
            lambda: any((stage / n / "checkpoint/state.safetensors").exists() for n in stage.names()), driver
        )
        cluster.kill_node(cluster.nodes[1])
        status, said = ended(driver)
    assert status == 0, said
    assert (stage / "manifest.json").read_json()["figures"]["resumed_at_step"] > 0
    assert uqg_ray.evaluate(files["labels"], model=str(out))["total"] > 0


def test_a_pool_grows_onto_a_node_that_joins(toy_spacy, tmp_path):
    documents = [{"id": str(number), "text": text} for number, text in enumerate(toy_paragraphs(3000))]
    options = ["--corpus", write_lines(tmp_path / "corpus.jsonl", documents), "--out", tmp_path / "out"]
    with local_cluster(nodes=1) as cluster:
        job = submit(
            cluster,
            "generate",
            *options,
            "--strategy",
            "copy",
            *as_options(toy_spacy | {"shard_contexts": 2}),
        )
        wait_for(lambda: any(tmp_path.glob("out/stages/annotations/shards/*.parquet")), job)
        logs = Path(cluster.add_node().get_logs_dir_path())
        wait_for(
            lambda: any("MapBatches(_Actor)" in log.read_text() for log in logs.glob("worker-*.out")), job
        )
        assert "annotations" not in json.loads((tmp_path / "out/uqg-run.json").read_text())["done"]
        assert ended(job)[0] == 0
    assert pq.read_table(tmp_path / "out/questions").num_rows > 3000


def test_a_folder_that_other_nodes_cannot_see_is_refused_before_any_work(files, toy_spacy, tmp_path):
    private = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs tmpfs {tmp_path} && "$@"', "sh"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a mount namespace")
    command = ["generate", "--corpus", files["corpus"], "--out", tmp_path / "out", "--strategy", "copy"]
    with local_cluster() as cluster:
        status, said = ended(start(*command, *as_options(toy_spacy), before=private, env=_joining(cluster)))
    assert status == 2
    assert f"cannot see {tmp_path}/out" in said
    assert not any(tmp_path.iterdir())


def test_the_smoke_job_runs_every_stage_and_estimates_the_real_run(tiny, tmp_path):
    settings = tiny("roberta") | {
        "assistants.lm.seeds": "copy"
    }  # the toy language model can't read the sample
    lines = [f"{key} = {_toml(value)}" for key, value in settings.items()]
    (tmp_path / "recipe.toml").write_text(
        "\n".join(['extends = "cluster"', "annotator.parse = false", *lines])
    )
    with local_cluster() as cluster:
        status, said = ended(
            submit(cluster, "smoke", "--recipe", tmp_path / "recipe.toml", "--out", tmp_path / "out")
        )
    assert status == 0, said
    found = json.loads(next(line for line in said.splitlines() if line.startswith('{"seconds"')))
    assert len(found["nodes"]) == 2
    assert found["estimated_seconds"]["all"] > found["estimated_seconds"]["questions"] > found["seconds"]


def _joining(cluster):
    return os.environ | {"RAY_ADDRESS": cluster.ray.address}


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)
