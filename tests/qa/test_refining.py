from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.toy_models import PARAGRAPHS, fit, toy_rows
from uqg_ray.corpus.sentences import Splitter
from uqg_ray.learning import Schedule
from uqg_ray.pipeline.workers.refining import Refine
from uqg_ray.qa.cropping import cropped
from uqg_ray.qa.loading import load_reader
from uqg_ray.qa.windows import WindowSettings

LONG = " ".join(PARAGRAPHS[:8])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, len(LONG) - 1), st.integers(1, 60), st.integers(1, 80))
def test_cropping_keeps_the_answer_in_whole_sentences(start, size, words):
    text = LONG[start : start + size]
    row = cropped(
        {"id": str(start), "context": LONG, "answers": {"text": [text], "answer_start": [start]}},
        words,
        Splitter(),
    )
    [at] = row["answers"]["answer_start"]
    assert row["context"][at : at + len(text)] == text
    assert LONG[start - at :].startswith(row["context"])
    assert row["context"][0].isupper()
    assert row["context"].endswith(".")
    assert len(row["context"].split()) <= max(1.4 * words, 32)


def test_a_reader_supports_the_answers_that_it_would_give(encoder):
    rows, reader = toy_rows()[:8], load_reader(Path(encoder()), WindowSettings())
    fit(reader, rows, Schedule(min_steps=80, learning_rate=5e-3, train_embeddings=True))
    last_words = [row["context"].rindex(" ") + 1 for row in rows]
    wrong = [
        row | {"answers": {"text": [row["context"][at:-1]], "answer_start": [at]}}
        for row, at in zip(rows, last_words, strict=True)
        if not row["context"][:-1].endswith(row["answers"]["text"][0])
    ]
    for row, found in zip(rows, reader.read(rows, check=True), strict=True):
        assert (found.text, found.start) == (row["answers"]["text"][0], row["answers"]["answer_start"][0])
        assert 0.8 < found.probability <= found.support + 1e-4 < 1.001
    assert max(found.support for found in reader.read(wrong, check=True)) < 0.1


@pytest.mark.parametrize(("frozen", "learning"), [(0, "embeddings"), (1, "layer.1"), (9, "layer.1")])
def test_frozen_layers_take_all_below_them_and_leave_the_last(encoder, frozen, learning):
    reader = load_reader(Path(encoder()), WindowSettings())
    reader.optimizer(Schedule(frozen_layers=frozen))
    names = [name for name, weight in reader.named_parameters() if weight.requires_grad]
    assert learning in names[0]
    assert "qa_outputs" in names[-1]


def test_refining_drops_keeps_or_adopts():
    def row(support, answer, score):
        scores = {"round_trip": support, "reader_answer": answer, "reader_start": 9, "reader_score": score}
        asked = {"question": "Who built the mill?", "answers": {"text": ["Ada"], "answer_start": [0]}}
        return {"id": str(support)} | asked | scores

    rows = [row(0.5, "Bruno", 0.4), row(0.01, "Bruno", 0.4), row(0.01, "Bruno", 0.9), row(0.01, "mill", 0.9)]
    kept = list(Refine(min_score=0.1, adopt=0.8).map(rows, dropped := Counter()))
    assert [each["answers"] for each in kept] == [
        rows[0]["answers"],
        {"text": ["Bruno"], "answer_start": [9]},
    ]
    assert dropped == {"failed the round trip": 2}


def test_an_unanswerable_question_shares_the_fate_of_the_one_it_was_made_from():
    def pair(name, support):
        row = {
            "id": name,
            "answers": {"text": ["Ada"]},
            "round_trip": support,
            "reader_answer": "",
            "reader_score": 0,
        }
        return [row, row | {"id": f"{name}~entity", "answers": {"text": []}, "round_trip": 0}]

    kept = Refine(min_score=0.1, adopt=1).map(pair("good", 0.9) + pair("bad", 0), Counter())
    assert [row["id"] for row in kept] == ["good", "good~entity"]
