import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uqg_ray.corpus.answers import Answer
from uqg_ray.strategies.copy_type import ClozeSettings, copy_question

LONG = "The guild sold the old mill to <Ada Voss> after a long dispute about water rights."


def ask(text, wh, seed=0, **options):
    """The question about the answer in angle brackets."""
    before, answer, after = re.split("[<>]", text)
    context, label = before + answer + after, "PERSON" if wh.startswith("who") else "DATE"
    found = Answer("a", len(before), len(before + answer), answer, label, wh, (0, len(context)))
    return copy_question(context, found, ClozeSettings(**options), seed)


@pytest.mark.parametrize(
    ("text", "wh", "question"),
    [
        ("<Zoë Brandt> founded Norvik in 1988.", "who", "Who founded Norvik in 1988?"),
        ("Zoë Brandt founded Norvik in <1988>.", "in what year", "In what year Zoë Brandt founded Norvik?"),
        ("The dam was completed in <1936>.", "when", "When was the dam completed?"),
        ("In <1936>, the dam was completed.", "when", "When was the dam completed?"),
        ("In <1936> the dam was completed.", "when", "When was the dam completed?"),
        ("The dam has supplied Oslo since <1936>.", "when", "When has the dam supplied Oslo since?"),
        ("The mill employed <300> workers.", "how many", "How many workers the mill employed?"),
        ("The mill had <300> looms in 1900.", "how many", "How many looms the mill had in 1900?"),
        ("<40%> of the land is forest.", "what percentage", "What percentage of the land is forest?"),
        ("The stone dam is <93 metres> (305 ft) high.", "how high", "How high is the stone dam?"),
        ("The guild bought <Ada>'s mill.", "whose", "Whose mill the guild bought?"),
        ("The dam was built by the Welsh engineer <Ada Voss>.", "who", "Who was the dam built by?"),
        ("<Ada Voss> (1900–1980), an engineer, built the dam.", "who", "Who built the dam?"),
        ("It was sold to a clerk, <Bo>, who closed the mill.", "who", "Who closed the mill?"),
        (
            "The mill opened in 1900 and was sold in <1950>, when trade fell.",
            "when",
            "When was the mill sold?",
        ),
        ("They crossed the bridge, which was opened in <1950>.", "when", "When was the bridge opened?"),
        ("The dish was rare until <Ada> published a recipe.", "who", "Who published a recipe?"),
        ("<Ada> opened the mill on May 4, 1988; it failed.", "who", "Who opened the mill on May 4, 1988?"),
        ("Construction started in <1891>.", "when", "When construction started?"),
        ("Wheat was first grown in <Lima>, where wheat thrives.", "where", "Where was wheat first grown?"),
        ("The workmen found them in <1902>.", "when", "When the workmen found them?"),
        ("Voss was born in <Lima>.", "where", "Where was Voss born?"),
    ],
)
def test_without_noise_it_reads_as_a_question(text, wh, question):
    assert ask(text, wh)[0] == question


@pytest.mark.parametrize(
    "text",
    [
        "<Ada>.",
        "<Ada> left.",
        "The son of <Ada> built the dam.",
        "The guild hired Bo and <Ada>.",
        "<Ada> named it Ada Hall.",
    ],
)
def test_none_when_no_fair_question_is_left(text):
    assert ask(text, "who") is None


def test_the_sides_are_bounded_and_the_score_is_the_share_kept():
    assert ask(LONG, "who")[1] == 1
    assert ask(LONG, "who", words_after=5) == (
        "Who the guild sold the old mill to after a long dispute?",
        11 / 14,
    )


def test_each_kind_of_noise():
    def body(seed=0, **noise):
        return ask(LONG, "who", seed, **noise)[0][:-1].split()[1:]

    plain = body()
    assert body(swap=1) == plain[7:] + plain[:6]
    assert 9 < sum(len(body(seed, drop=0.2)) for seed in range(50)) / 50 < 11.5
    shuffled = [body(seed, shuffle=2) for seed in range(20)]
    assert len({tuple(words) for words in shuffled}) > 10
    assert all(abs(words.index("mill") - plain.index("mill")) <= 2 for words in shuffled)
    assert body(3, shuffle=2) == shuffled[3]


PIECES = "The the mill Ada was had built in by of and which that until , ; ( ) 's 1988 May 4 to not . \" \0"
SIDE = st.lists(st.sampled_from(PIECES.split(" ")), max_size=14).map(" ".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(SIDE, SIDE, st.sampled_from(["who", "when", "how many"]), st.sampled_from([0, 0.3]))
def test_any_sentence_gives_a_well_formed_question_or_none(before, after, wh, noise):
    result = ask(f"{before} <Ada> {after}", wh, drop=noise, swap=noise, shuffle=bool(noise))
    question, score = result or (f"{wh.capitalize()} ?", 1)
    assert re.fullmatch(rf"{wh.capitalize()} [^\0]*\?", question) and "Ada" not in question
    assert 0 < score <= 1


@pytest.mark.parametrize("bad", [{"drop": 1}, {"swap": -0.1}, {"shuffle": -1}, {"min_words": 0}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValueError):
        ClozeSettings(**bad)
