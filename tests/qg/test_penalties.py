from dataclasses import replace

import pytest
import torch

from tests.qg.helpers import NO_PENALTIES, generator
from uqg_ray.qg.layout import Request, passage
from uqg_ray.qg.penalties import Penalties, penalise
from uqg_ray.qg.shortlist import Columns

LOGITS = torch.tensor([[-3.0, -1.0, 0.5, 2.0, -0.5]])
ENDING = 4


def odds(said, **settings):
    """Each token's probability with the penalties over that without, where token 3's is 1."""
    penalties = replace(NO_PENALTIES, **settings)
    padded, count = torch.tensor([[*said, 2, 2]]), torch.tensor([len(said)])
    log_probs = penalise(LOGITS, penalties, padded, count, torch.zeros(1, 5).bool(), torch.tensor([ENDING]))
    assert log_probs.exp().sum().item() == pytest.approx(1)
    ratios = (log_probs - LOGITS)[0].exp()
    return (ratios / ratios[3]).tolist()


def test_a_repeat_is_divided_by_alpha_once_even_if_its_logit_is_negative():
    assert odds([0, 1, 0], repeat=1.5) == pytest.approx([1 / 1.5, 1 / 1.5, 1, 1, 1])


@pytest.mark.parametrize(("length", "factor"), [(2, 3 / 15), (14, 1), (30, 1)])
def test_endings_are_held_back_until_l_and_never_boosted(length, factor):
    assert odds([0] * length, ramp_tokens=15) == pytest.approx([1, 1, 1, 1, factor])


def test_a_pair_of_tokens_is_not_said_twice():
    assert odds([0, 1, 2, 0], ban_repeated_pairs=True) == pytest.approx([1, 0, 1, 1, 1])


def test_temperature_flattens():
    assert odds([0], temperature=2) == pytest.approx(((LOGITS[0, 3] - LOGITS[0]) / 2).exp().tolist())


def banned(model, penalties, context, answer):
    span = context.rindex(answer), context.rindex(answer) + len(answer)
    request = Request("", passage(model.vocabulary, model.layout, context, span, (0, len(context))), [])
    tokens = Columns([model], penalties, [request]).bans([request])[0].nonzero()[:, 0].tolist()
    return {model.vocabulary.tokenizer.decode([token], skip_special_tokens=False) for token in tokens}


def test_bans_cover_the_answer_the_wh_words_and_special_tokens_in_every_spelling(encoder):
    found = banned(generator(encoder("roberta")), Penalties(), "He moved to Ada", "Ada")
    assert {" Ada", "Ada", " who", " Who", " when", " When", "<mask>", "</s>"} <= found
    assert not {" moved", "?"} & found


def test_words_that_the_answer_shares_are_spared_unless_as_in_the_paper(encoder):
    case = ("The old mill was in the old harbour", "the old harbour")
    model = generator(encoder())
    assert {"the", "old", "harbour"} & banned(model, Penalties(), *case) == {"harbour"}
    assert {"the", "old", "harbour"} <= banned(model, Penalties(spare_shared=False), *case)
