import pytest

from uqg_ray.qg.surface import Speller
from uqg_ray.words import FUNCTION_WORDS, holds


@pytest.mark.parametrize(
    ("context", "decoded", "question"),
    [
        (
            "Zoë Brandt founded Norvik in 1988.",
            "when did zoe brandt found norvik?",
            "When did Zoë Brandt found Norvik?",
        ),
        ("Zoe\u0308 left.", "when did zoe leave?", "When did Zoe\u0308 leave?"),
        (
            "The U.S. fund paid $1,200.50 (net).",
            "who paid $ 1, 200. 50 ( net )?",
            "Who paid $1,200.50 (net)?",
        ),
        ("The X-ray unit is in Oslo.", "where is the x - ray unit?", "Where is the X-ray unit?"),
        ("Ada built the mill.", "what is ada ' s mill?", "What is Ada's mill?"),
        ("The WHO met in May.", "who met in may?", "Who met in May?"),
        ("Demand fell in 1960.", "When did Demand fall?", "When did demand fall?"),
        ("Demand fell. It hurt Demand.", "When did Demand fall?", "When did Demand fall?"),
        ("Paris fell in 1940.", "when did paris fall?", "When did Paris fall?"),
        ('She wrote "Salt" in 1990.', 'when was " salt " written?', 'When was "Salt" written?'),
        ('She wrote "Salt" in 1990.', 'when did she write " salt,?', "When did she write Salt?"),
    ],
)
def test_a_question_is_spelt_as_its_context_is(context, decoded, question):
    assert Speller(context, FUNCTION_WORDS, {"Demand"}.__contains__).restore(decoded) == question


def test_an_answer_is_found_in_a_question_by_whole_words():
    assert holds("Who is ZOE  Brandt?", "Zoë Brandt")
    assert not holds("Who won in 1988?", "88")
