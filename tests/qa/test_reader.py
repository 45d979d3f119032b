import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

import uqg_ray
from tests.toy_models import PARAGRAPHS, fit, toy_rows
from uqg_ray.learning import Schedule
from uqg_ray.qa.loading import load_reader
from uqg_ray.qa.metrics import score
from uqg_ray.qa.windows import Window, WindowSettings, windows


def test_scores_follow_squads_rules():
    assert score([("The  Mill!", ["harbour", "mill"])]) == {"exact_match": 100, "f1": 100, "total": 1}
    assert score([("old old mill", ["old mill wheel house"])])["f1"] == pytest.approx(100 * 4 / 7)
    assert score([(None, ["mill"]), ("", []), ("mill", []), ("", ["mill"])]) == {
        **{"exact_match": 25, "f1": 25, "total": 4},
        **{"HasAns_exact": 0, "HasAns_f1": 0, "HasAns_total": 2},
        **{"NoAns_exact": 50, "NoAns_f1": 50, "NoAns_total": 2},
    }
    # SQuAD 2.0 passes over a gold answer that is nothing but an article; 1.1 would call this an exact match.
    assert score([("", ["the", "mill"]), ("", [])])["HasAns_exact"] == 0


def test_a_window_that_holds_part_of_an_answer_has_none():
    def window(first, last):
        return Window(0, [], [], [None, *((2 * i, 2 * i + 1) for i in range(first, last + 1)), None], [])

    assert window(0, 9).locate(16, 23) == (0, 0)
    assert window(6, 15).locate(16, 23) == (3, 6)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_windows_cover_the_context_however_long_the_question(encoder, family):
    tokenizer, context = AutoTokenizer.from_pretrained(encoder(family)), " ".join(PARAGRAPHS[:6])
    found = windows(tokenizer, ["old mill " * 200], [context], WindowSettings(tokens=48, stride=32))
    assert max(len(window.tokens) for window in found) == 48
    expected = tokenizer(context, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    assert {end for _, end in expected} == {span[1] for window in found for span in window.offsets if span}


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_a_reader_learns_answers_in_late_windows_and_saves_as_a_plain_model(encoder, family, tmp_path):
    lead = "The stone tower was large. " * 8
    rows = [
        row
        | {
            "context": lead + row["context"],
            "answers": row["answers"] | {"answer_start": [len(lead) + row["answers"]["answer_start"][0]]},
        }
        for row in toy_rows()[:6]
    ]
    torch.manual_seed(0)
    reader = load_reader(Path(encoder(family)), WindowSettings(tokens=48, stride=12))
    fit(reader, rows, Schedule(min_steps=80, learning_rate=5e-3, train_embeddings=True))
    golds = [row["answers"]["text"][0] for row in rows]
    assert reader.answer(rows) == [reader.answer([row])[0] for row in rows] == golds

    reader.save(tmp_path / "reader")
    _, report = AutoModelForQuestionAnswering.from_pretrained(tmp_path / "reader", output_loading_info=True)
    assert not report["missing_keys"]
    recipe = {"precision": "fp32", "reader": {"windows": {"tokens": 48, "stride": 12}}}
    (tmp_path / "reader/recipe.json").write_text(json.dumps(recipe))
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert uqg_ray.evaluate(tmp_path / "gold.jsonl", model=tmp_path) == {
        "exact_match": 100,
        "f1": 100,
        "total": 6,
    }


def test_an_empty_context_gets_an_empty_answer(encoder):
    assert load_reader(Path(encoder()), WindowSettings()).answer([{"question": "Who?", "context": ""}]) == [
        ""
    ]


def test_a_model_without_an_answer_head_is_not_scored(encoder):
    with pytest.raises(uqg_ray.UserError, match="not a trained reader"):
        load_reader(Path(encoder()), WindowSettings(), trained=True)
