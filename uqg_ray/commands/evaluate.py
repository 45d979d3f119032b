"""`evaluate`, which needs no Ray."""

import os
from collections.abc import Iterator
from itertools import islice

from tqdm import tqdm

from uqg_ray.commands.places import Place
from uqg_ray.datasets.public import gold_file
from uqg_ray.datasets.qa_files import read_gold, read_predictions
from uqg_ray.errors import UserError
from uqg_ray.qa.metrics import score

_CHUNK = 512  # questions, which the reader sorts by length


def evaluate(
    gold: Place,
    *,
    model: Place | None = None,
    predictions: Place | None = None,
    encoding: str = "utf-8",
    always_answer: bool = False,
) -> dict[str, float]:
    """SQuAD's `exact_match` and `f1`, from 0 to 100, and the `total` of questions.

    If some have no answer, SQuAD 2.0's `HasAns_` and `NoAns_` figures come too.
    """
    gold = gold_file(os.fspath(gold))
    if model and not predictions:
        return score(_answers(gold, os.fspath(model), encoding, always_answer))
    if model or not predictions:
        raise UserError("give either a model or predictions")
    said = read_predictions(os.fspath(predictions))
    answered = [(said.get(row["id"]), row["answers"]["text"]) for row in read_gold(gold, encoding=encoding)]
    if all(prediction is None for prediction, _ in answered):
        raise UserError(f"no id in {predictions} is the id of a question in {gold}")
    return score(answered)


def _answers(gold: str, model: str, encoding: str, always_answer: bool) -> Iterator[tuple[str, list[str]]]:
    total = sum(1 for _ in read_gold(gold, encoding=encoding))  # and any fault in the file shows at once

    from uqg_ray.pipeline.trained import open_reader

    reader, _ = open_reader(model)
    if always_answer:
        reader.threshold = None
    rows = read_gold(gold, encoding=encoding)
    with tqdm(total=total, unit="question", leave=False, disable=None) as bar:
        while chunk := list(islice(rows, _CHUNK)):
            yield from zip(reader.answer(chunk), (row["answers"]["text"] for row in chunk), strict=True)
            bar.update(len(chunk))
