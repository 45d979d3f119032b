import gzip
import struct

import numpy as np
import pytest
import torch

from tests.toy_models import fit, toy_rows
from uqg_ray.corpus.annotators import AnnotatorSettings
from uqg_ray.errors import UserError
from uqg_ray.learning import Schedule
from uqg_ray.qa.bidaf import BidafReader
from uqg_ray.qa.bidaf_model import BidafSettings
from uqg_ray.qa.loading import load_reader
from uqg_ray.qa.vectors import read_vectors
from uqg_ray.qa.windows import WindowSettings

WINDOWS = WindowSettings(tokens=24, stride=8)


@pytest.fixture
def bidaf(vectors, spacy_model):
    def bidaf(**switches):
        torch.manual_seed(0)
        sizes = BidafSettings(vectors=vectors, hidden=16, character_width=8, tag_width=4, **switches)
        return BidafReader.new(sizes, AnnotatorSettings(kind="spacy", model=spacy_model), WINDOWS)

    return bidaf


def test_it_learns_answers_in_any_window_and_opens_again(bidaf, tmp_path):
    rows, reader = toy_rows()[:8], bidaf()
    assert len(reader.windows(rows)) > len(rows)
    fit(reader, rows, Schedule(min_steps=120, learning_rate=1e-2))
    golds = [row["answers"]["text"][0] for row in rows]
    assert reader.answer(rows) == golds
    reader.save(tmp_path)
    assert load_reader(tmp_path, WINDOWS).for_answering("fp32").answer(rows) == golds


def test_padding_changes_nothing(bidaf):
    reader = bidaf().eval()
    rows = [
        {"question": "Who?", "context": "Ada Voss moved."},
        toy_rows()[0],
        {"question": "", "context": ""},
    ]
    alone, together = (reader.logits(*reader.inputs(reader.windows(some))) for some in (rows[:1], rows))
    torch.testing.assert_close(together[:1, : alone.shape[1]], alone)
    assert reader.answer(rows)[2] == ""


@pytest.mark.parametrize(("off", "column"), [("words", 0), ("tags", 1), ("characters", 2)])
def test_an_embedding_that_is_off_is_not_read(bidaf, off, column):
    def reacts(reader):
        context, question = reader.eval().inputs(reader.windows(toy_rows()[:1])[:1])
        changed = context.clone()
        changed[:, 3, column] += 1
        return not torch.equal(reader.logits(context, question), reader.logits(changed, question))

    assert reacts(bidaf())
    assert not reacts(bidaf(**{off: False}))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", "mill 1 2\nZoë 3 4.5\nleft 0 0\n".encode()),
        ("windows.txt", "\ufeffmill 1 2\r\nZoë 3 4.5\r\n\r\n".encode()),
        ("word2vec.vec.gz", gzip.compress("2 2\nmill 1 2 \nZoë 3 4.5 \n".encode())),
        (
            "word2vec.bin",
            b"2 2\nmill " + struct.pack("<2f", 1, 2) + "\nZoë ".encode() + struct.pack("<2f", 3, 4.5),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_vectors_are_read_from_each_format(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    words, vectors = read_vectors(str(tmp_path / name), 2)
    assert words == ["mill", "Zoë"]
    np.testing.assert_array_equal(vectors, [[1, 2], [3, 4.5]])


@pytest.mark.parametrize("content", ["", "mill 1 2\ntower 3\n", "Some prose, and no numbers.\n"])
def test_other_files_are_refused_by_name(content, tmp_path):
    (tmp_path / "other.txt").write_text(content)
    with pytest.raises(UserError, match=r"other\.txt"):
        read_vectors(str(tmp_path / "other.txt"), 10)
