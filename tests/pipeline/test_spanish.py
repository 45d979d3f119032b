import random
import re
from pathlib import Path

import uqg_ray
from tests.toy_annotators import FIRST_NAMES, LAST_NAMES, PLACES, YEARS
from tests.toy_models import build_encoder
from tests.toy_runs import published, write_lines

RECIPE = Path(__file__).with_name("spanish.toml")
SPANISH = re.compile("¿(Quién|Dónde|Cuándo) .*\\?")


def test_a_spanish_recipe_asks_in_spanish_from_seeds_to_student(tiny, toy_spacy, tmp_path):
    pick = random.Random(0).choice
    texts = [
        f"{pick(FIRST_NAMES)} {pick(LAST_NAMES)} fundó el faro en {pick(PLACES)}. "
        f"El faro cerró en {pick(YEARS)}."
        for _ in range(30)
    ]
    corpus = write_lines(tmp_path / "textos.jsonl", [{"text": text} for text in texts])
    # The toy language model knows no Spanish, so both assistants learn from clozes.
    small = {"assistants.lm.seeds": "copy", "teacher.routing": "random"}
    encoder = build_encoder("roberta", tmp_path / "model", [*texts, *[" el Quién Dónde Cuándo"] * 30])
    models = {f"{part}.model": encoder for part in ("assistants.copy", "assistants.lm", "student")}
    settings = tiny("roberta") | toy_spacy | small | models
    uqg_ray.run(tmp_path / "run", corpus=corpus, recipe=RECIPE, set=settings, until="questions")
    questions = [row["question"] for row in published(tmp_path / "run").values()]
    assert all(map(SPANISH.fullmatch, questions))
    assert "¿Cuándo el faro cerró?" in questions
