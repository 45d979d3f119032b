"""After any fault, the same command ends with the rows of a clean run."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import uqg_ray
from tests.processes import PROJECT, as_options, ended, start, wait_for
from tests.toy_annotators import toy_paragraphs
from tests.toy_runs import published, write_lines
from uqg_ray.cli import main
from uqg_ray.pipeline import lease
from uqg_ray.pipeline.folder import RunFolder
from uqg_ray.storage import Location

DOCUMENTS = [{"id": f"doc-{number}", "text": text} for number, text in enumerate(toy_paragraphs(400))]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("corpus") / "corpus.jsonl", DOCUMENTS)


@pytest.fixture(scope="module")
def clean(ray, corpus, toy_spacy, tmp_path_factory):
    uqg_ray.generate(corpus, folder := tmp_path_factory.mktemp("clean"), strategy="copy", set=toy_spacy)
    return published(folder)


def shards(folder, stage):
    return {
        file.name: file.stat().st_mtime_ns for file in Path(folder).glob(f"stages/{stage}/shards/*.parquet")
    }


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_a_driver_is_struck_in_mid_stage_and_keeps_a_second_out_until_then(
    blow, corpus, clean, toy_spacy, tmp_path, monkeypatch, capsys
):
    command = ["generate", "--corpus", corpus, "--out", str(tmp_path), "--strategy", "copy"]
    command += as_options(toy_spacy | {"shard_contexts": 1 if blow == signal.SIGKILL else 2})
    driver = start(*command)
    wait_for(lambda: (tmp_path / lease.FILE).exists(), driver)
    assert main(command) == 2
    assert f"in use by process {driver.pid}" in capsys.readouterr().err

    wait_for(lambda: len(shards(tmp_path, "annotations")) > 5, driver)
    if blow == signal.SIGKILL:
        running = wait_for(
            lambda: [s for s in uqg_ray.status(tmp_path)["stages"] if s.get("seconds_left")], driver
        )
        assert (running[0]["state"], running[0]["total"]) == ("running", 400)
    driver.send_signal(blow)
    status, said = ended(driver)
    if blow == signal.SIGINT:
        assert (status, said.splitlines()[-1]) == (130, "uqg: interrupted; finished work is kept")
        assert uqg_ray.status(tmp_path)["state"] == "stopped"

    before = shards(tmp_path, "annotations")
    monkeypatch.setattr(lease, "SILENCE", 3)
    assert main([*command, "--set", "resources.actors=3"]) == 0
    assert published(tmp_path) == clean
    assert before.items() <= shards(tmp_path, "annotations").items()
    assert len(list(tmp_path.glob("questions/*.parquet"))) == 1
    assert main(["status", str(tmp_path)]) == 0
    assert f"questions    done   {len(clean):,}" in capsys.readouterr().out


def test_a_writer_that_is_killed_leaves_no_file_that_counts(tmp_path):
    script = f"""
import os
from uqg_ray.storage import Location
with Location.of({str(tmp_path / "uqg-run.json")!r}).writing() as file:
    file.write(b"half")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=PROJECT).returncode == -9
    assert [file.suffix for file in tmp_path.iterdir()] == [".partial"]
    (folder := RunFolder(tmp_path)).check_free_for("run")
    folder.begin("run", {}, [])
    assert {file.name for file in tmp_path.iterdir()} == {"uqg-run.json", "recipe.json"}


def test_a_driver_that_has_lost_its_lease_stops(tmp_path):
    with lease.Lease(Location.of(tmp_path)) as held:
        rival = held.file.read_json() | {"owner": "another", "pid": 7}
        held.file.write_json(rival)
        held.beat()
        with pytest.raises(uqg_ray.UserError, match="in use by process 7"):
            held.check()
    assert held.file.read_json() == rival


def test_added_documents_are_all_that_is_worked_on(clean, toy_spacy, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    out, settings = tmp_path / "out", toy_spacy | {"shard_contexts": 16}
    write_lines(corpus / "first.jsonl", [row for number, row in enumerate(DOCUMENTS) if number % 40])
    uqg_ray.generate(corpus, out, strategy="copy", set=settings)
    before = shards(out, "annotations")
    write_lines(corpus / "added.jsonl", DOCUMENTS[::40])
    uqg_ray.generate(corpus, out, strategy="copy", set=settings)
    new = shards(out, "annotations").items() - before.items()
    assert sum(pq.read_metadata(out / "stages/annotations/shards" / name).num_rows for name, _ in new) == 10
    assert published(out) == clean

    (corpus / "first.jsonl").unlink()
    uqg_ray.generate(corpus, out, strategy="copy", set=settings)
    assert {row["doc_id"] for row in published(out).values()} == {row["id"] for row in DOCUMENTS[::40]}


def test_storage_that_fails_for_a_while_is_waited_for(corpus, toy_spacy, tmp_path, monkeypatch):
    options = {"strategy": "copy", "limit": 20, "set": toy_spacy}
    uqg_ray.generate(corpus, tmp_path / "clean", **options)
    writing, outage = Location.writing, []

    def failing(place):
        if "questions/shards" in place.path and not outage:
            outage.append(time.monotonic() + 3)
        if outage and time.monotonic() < outage[0]:
            raise OSError(errno.EIO, "Input/output error")
        return writing(place)

    monkeypatch.setattr(Location, "writing", failing)
    uqg_ray.generate(corpus, tmp_path / "out", **options)
    assert outage
    assert published(tmp_path / "out") == published(tmp_path / "clean")

    outage.clear()
    options["set"] = toy_spacy | {"resources.outage_seconds": 0}
    with pytest.raises(uqg_ray.UserError, match=r"the storage failed: .*Input/output error"):
        uqg_ray.generate(corpus, tmp_path / "impatient", **options)


def test_a_full_disk_gets_one_line(corpus, clean, toy_spacy, tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small disk")
    try:
        settings = toy_spacy | {"shard_contexts": 16}
        with pytest.raises(uqg_ray.UserError, match="a disk is full"):
            uqg_ray.generate(corpus, tmp_path, strategy="copy", set=settings)
        before = shards(tmp_path, "annotations")
        subprocess.run(["mount", "-o", "remount,size=20m", tmp_path], check=True)
        uqg_ray.generate(corpus, tmp_path, strategy="copy", set=settings)
        assert published(tmp_path) == clean
        assert before and before.items() < shards(tmp_path, "annotations").items()
    finally:
        subprocess.run(["umount", "--lazy", os.fspath(tmp_path)], check=True)
