"""What a fault or a slip must not cost."""

from collections import Counter

import pytest
from fsspec.implementations.memory import MemoryFileSystem

import uqg_ray
from uqg_ray.corpus.contexts import CorpusSettings
from uqg_ray.corpus.sources import find_sources
from uqg_ray.errors import UserError
from uqg_ray.pipeline.folder import CARD_MARK, RunFolder
from uqg_ray.pipeline.workers.learners import HeldOut
from uqg_ray.pipeline.workers.reading import Read


@pytest.mark.parametrize("failures", [1, 9])
def test_a_failing_store_does_not_make_a_corpus_file_broken(failures, monkeypatch):
    store, left = MemoryFileSystem(skip_instance_cache=True), [failures]
    store.pipe("/org/text/a.txt", b"Ada Voss founded the old mill.")
    monkeypatch.setattr("fsspec.filesystem", lambda _: store)
    files, opens = find_sources(["hf:///org/text/a.txt"]), store.open

    def failing(*arguments):
        left[0] -= 1
        if left[0] >= 0:
            raise OSError("503")
        return opens(*arguments)

    monkeypatch.setattr(store, "open", failing)
    rows = Read(CorpusSettings()).map(files, dropped := Counter())
    if failures == 1:
        assert (len(list(rows)), +dropped) == (1, {})
    else:
        with pytest.raises(OSError, match="503"):
            list(rows)


def test_smoke_leaves_a_real_run_alone(tmp_path):
    RunFolder(tmp_path).begin("run", {}, [], corpus=["/manuals"])
    with pytest.raises(UserError, match="holds a real run"):
        uqg_ray.smoke(tmp_path)


@pytest.mark.parametrize(("card", "stays"), [("My notes.", True), (CARD_MARK, False)])
def test_a_withdrawn_reader_leaves_a_users_card(card, stays, tmp_path):
    folder = RunFolder(tmp_path)
    (folder.root / "reader/.published.json").write_json({"config.json": "1"})
    (folder.root / "reader/README.md").write_text(card)
    folder.withdraw("reader")
    assert (tmp_path / "reader/README.md").exists() == stays


def test_crops_of_one_paragraph_are_held_out_together():
    rows = [{"id": f"{'a' * 24}-{n}-{n + 1}-student", "context": f"Crop {n}."} for n in range(20)]
    assert len(set(map(HeldOut(0.5, by_source=True), rows))) == 1
