import os

import pytest

from tests.datasets.samples import write
from uqg_ray.corpus.sources import find_sources
from uqg_ray.errors import UserError


def names(*paths):
    return [source.name for source in find_sources([str(path) for path in paths])]


@pytest.fixture
def corpus(tmp_path):
    for name in [
        "b.txt",
        "a/wiki_00.bz2",
        "a/C.PDF",
        "photo.png",
        ".hidden.txt",
        ".git/HEAD",
        "~$draft.docx",
    ]:
        write(tmp_path / "corpus" / name, "x")
    for name in ["uqg-run.json", "questions/0.txt"]:
        write(tmp_path / "corpus" / "run" / name, "x")
    return tmp_path / "corpus"


def test_a_walk_passes_over_hidden_files_and_runs_and_reports_other_kinds(corpus, caplog):
    assert names(corpus) == ["a/C.PDF", "a/wiki_00.bz2", "b.txt"]
    assert "1 .png" in caplog.text


def test_globs(corpus):
    assert names(corpus / "**" / "*.txt") == ["b.txt"]
    assert names(corpus / "*") == names(corpus)
    assert names(write(corpus / "notes [old].txt", "x")) == ["notes [old].txt"]


def test_names_and_stamps_survive_a_move_and_uris_are_absolute(corpus, monkeypatch):
    before = find_sources([str(corpus)])
    monkeypatch.chdir(corpus.parent)
    corpus.rename("moved")
    after = find_sources(["moved/"])
    assert [(one.name, one.stamp) for one in before] == [(one.name, one.stamp) for one in after]
    assert after[-1].uri == str(corpus.parent / "moved" / "b.txt")


def test_the_stamp_follows_an_edit_of_the_same_size(tmp_path):
    path = write(tmp_path / "a.txt", "one")
    os.utime(path, (1, 1))
    assert find_sources([path])[0].stamp != find_sources([write(tmp_path / "a.txt", "two")])[0].stamp


def test_a_file_is_read_once_and_no_two_share_a_name(tmp_path):
    first, second = write(tmp_path / "x" / "a.txt", "1"), write(tmp_path / "y" / "a.txt", "2")
    (tmp_path / "x" / "loop").symlink_to(tmp_path / "x")
    assert names(tmp_path / "x", first, second) == ["a.txt", "y/a.txt"]


def test_a_local_folder_named_wikipedia_is_that_folder(tmp_path, monkeypatch):
    write(tmp_path / "wikipedia" / "a.txt", "x")
    monkeypatch.chdir(tmp_path)
    assert names("wikipedia") == ["a.txt"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent", "absent: no such file"),
        ("*.csv", "no file matches"),
        ("*.png", "only 1 .png"),
        ("run", "a run"),
    ],
)
def test_a_path_with_nothing_to_read_is_named(corpus, path, cause):
    with pytest.raises(UserError, match=cause):
        names(corpus / path)


def test_an_unknown_scheme_is_refused():
    with pytest.raises(UserError, match="gopher:// is not supported"):
        names("gopher://127.0.0.1/corpus")
