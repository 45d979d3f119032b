import torch

from tests.toy_models import toy_rows
from uqg_ray.qg.layout import Layout, Request
from uqg_ray.qg.learners import row_passage
from uqg_ray.qg.penalties import Penalties
from uqg_ray.qg.pretrained import pretrained_generator

ROWS = toy_rows()[:13]
# A second answer in the first sentence, so that two requests share a window.
_START = ROWS[0]["context"].rindex(" ", 0, ROWS[0]["sentence_end"]) + 1
_LAST_WORD = {"text": [ROWS[0]["context"][_START : ROWS[0]["sentence_end"] - 1]], "answer_start": [_START]}
ROWS[1] = ROWS[0] | {"id": "twin", "answers": _LAST_WORD}
FAMILIES = ["bert", "distilbert", "roberta"]
NO_PENALTIES = Penalties(repeat=1, ramp_tokens=1, wh_words=(), ban_repeated_pairs=False)


def generator(folder, attention="prefix", seed=0):
    """A different random generator for each seed, whose questions end at various lengths."""
    model = pretrained_generator(folder, Layout(attention=attention, question_tokens=9)).eval()
    torch.manual_seed(seed)
    with torch.no_grad():
        model.dense.weight.normal_(std=0.3)
        model.bias[model.vocabulary.question_mark] = 2.5
    return model


def requests(model, rows=ROWS):
    openings = [model.vocabulary.encode(text) for text in (" Who", " In what year")]
    return [Request(row["id"], row_passage(model, row), openings[i % 2]) for i, row in enumerate(rows)]
