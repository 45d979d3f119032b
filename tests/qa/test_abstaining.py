from pathlib import Path

import torch

from tests.toy_models import fit, toy_rows
from uqg_ray.corpus.sentences import Splitter
from uqg_ray.learning import Schedule
from uqg_ray.qa.cropping import cropped
from uqg_ray.qa.loading import load_reader
from uqg_ray.qa.reader import best_threshold
from uqg_ray.qa.spans import Found, Verdict, best_of
from uqg_ray.qa.windows import WindowSettings

NONE = {"text": [], "answer_start": []}


def test_the_threshold_weighs_both_kinds_of_question_alike():
    def found(*doubts):
        return [Found("mill", 0, 1, 0, doubt) for doubt in doubts]

    assert best_threshold(found(-5, -3, 1, 3), [["mill"], ["mill"], [], []]) == -1
    # Answering the one doubtful question gains a quarter, and loses the only unanswerable one.
    assert best_threshold(found(-5, -4, -3, 1, 3), [["mill"]] * 3 + [[], ["mill"]]) == -1
    assert best_threshold(found(-5), [["mill"]]) == best_threshold([], []) == 0


def test_windows_that_agree_add_up_and_the_surest_decides_whether_there_is_an_answer():
    sure, same, other = Verdict(2, 4, 8, 2, -1, 0), Verdict(2, 4, 8, 2, 9, 0), Verdict(2, 0, 3, 2, 9, 0)
    found = best_of("the mill", [other, sure, same])
    assert (found.text, round(found.probability, 3), found.doubt) == ("mill", 0.667, -3)


def test_a_reader_abstains_only_while_its_last_training_had_unanswerable_questions(encoder, tmp_path):
    answerable = toy_rows()[:4]
    rows = answerable + [row | {"question": "Why why why?", "answers": NONE} for row in answerable]
    torch.manual_seed(0)
    reader = load_reader(Path(encoder()), WindowSettings())
    fit(reader, rows, Schedule(min_steps=80, learning_rate=5e-3, train_embeddings=True))
    assert reader.finish(rows, answerable * 9 + rows[-1:])["no_answer_threshold"] == 0
    assert reader.finish(rows, rows * 3)["held_out_rows"] == 24
    assert reader.threshold != 0
    reader.save(tmp_path)
    reader = load_reader(tmp_path, WindowSettings(), trained=True)
    assert reader.answer(rows) == [row["answers"]["text"][0] for row in answerable] + [""] * 4
    reader.finish(answerable, [])
    assert all(reader.answer(rows))


def test_a_question_without_an_answer_keeps_the_sentence_most_like_it():
    context = "Ada built a mill in Oslo. Bruno never saw the harbour. Clara moved to Lima in 1907."
    row = cropped(
        {"id": "a", "context": context, "question": "Who saw the harbour?", "answers": NONE}, 4, Splitter()
    )
    assert (row["context"], row["answers"]) == ("Bruno never saw the harbour.", NONE)
