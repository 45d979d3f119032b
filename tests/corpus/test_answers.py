import dataclasses
import json

import pytest
from pydantic import TypeAdapter

from tests.toy_annotators import marked
from uqg_ray.corpus.annotators import Span
from uqg_ray.corpus.answers import AnswerSettings, choose_answers
from uqg_ray.corpus.wh import WhRule

MILL = (
    "<Ada Voss|PERSON> built <a stone mill|NP> in <Oslo|GPE> in <1907|DATE>. It drove <a large saw|NP>. "
    "<Bo Ito|PERSON> sold <the rusty wheel|NP> in <Oslo|GPE> for <$400|MONEY>."
)


def choose(text, count=99, seed=0, context_id="c", **settings):
    return choose_answers(context_id, *marked(text), AnswerSettings(**settings), count=count, seed=seed)


@pytest.mark.parametrize("seed", range(5))
def test_answers_are_distinct_exact_and_grow_with_the_count(seed):
    context, answers = marked(MILL)[0], choose(MILL, seed=seed)
    assert len(answers) == len({answer.text for answer in answers}) == 8
    for answer in answers:
        assert (answer.text, answer.id) == (
            context[answer.start : answer.end],
            f"c-{answer.start}-{answer.end}",
        )
        assert answer.sentence[0] <= answer.start < answer.end <= answer.sentence[1]
    assert [choose(MILL, count, seed) for count in range(9)] == [answers[:count] for count in range(9)]


def test_the_seed_and_the_context_id_both_matter():
    orders = {tuple(a.start for a in choose(MILL, seed=s, context_id=c)) for s in (0, 1) for c in "cd"}
    assert len(orders) == 4


def test_the_share_of_noun_phrases_is_a_setting():
    assert 40 < sum(choose(MILL, 1, seed)[0].type == "NP" for seed in range(200)) < 80
    assert "NP" not in {answer.type for answer in choose(MILL, phrase_share=0)}


def test_offsets_come_from_the_annotator():
    answers = choose("<Paris Hilton|PERSON> flew to <Paris|GPE> in <2004|DATE>.")
    assert {answer.text: answer.start for answer in answers} == {"Paris Hilton": 0, "Paris": 21, "2004": 30}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "<It|NP> sold <these|NP> and <one|CARDINAL> of <its old mills|NP> <first|ORDINAL> <today|DATE>.",
            [],
        ),
        ("The <Franco|NORP>-<Swiss|NORP> team met at the Royal <Norvik|ORG> and <Voss|PERSON> Hall.", []),
        ("She joined the <Bank|ORG> of Norvik aboard Vega <11|CARDINAL> days later.", []),
        ("The <Welsh|NORP> engineer <Ada Voss|PERSON> won the <1969|DATE> Cup.", ["Ada Voss"]),
        ("The <Welsh|NORP> engineer left.", ["Welsh"]),
        ("Queen <Amara|PERSON> met <Ada|PERSON> <Voss's|PERSON> son.", ["Amara", "Ada Voss"]),
        ("It ran from <1988|DATE> to <1992|DATE>.", ["1988 to 1992"]),
        ("It ran between <1988|DATE> and <1992|DATE>.", ["1988 and 1992"]),
        (
            "It opened on <May 4|DATE>, <1988|DATE> in <Turin|GPE>, <Italy|GPE>.",
            ["May 4, 1988", "Turin, Italy"],
        ),
        ('They sang <"\nBlue Hill\n"|WORK_OF_ART>.', ["Blue Hill"]),
        ("It cost $<40 million|MONEY>.", ["$40 million"]),
        ("They feared <the loss|NP> of <farm land|NP>.", ["the loss of farm land"]),
        ("They sang <a long slow sad old song about nine cold seas|NP>.", []),
    ],
)
def test_only_whole_answers_worth_asking_about(text, expected):
    assert [answer.text for answer in sorted(choose(text), key=lambda answer: answer.start)] == expected


@pytest.mark.parametrize(
    "debris", ["formula_14", "&lt;ref&gt;", "()", "(; born here)", "{{convert}}", "is , high"]
)
def test_a_sentence_with_debris_gives_nothing(debris):
    assert [a.text for a in choose(f"The dam {debris} opened in <1907|DATE>. It shut in <1950|DATE>.")] == [
        "1950"
    ]


def test_asides_and_items_of_lists_come_last():
    text = "<Ada Voss|PERSON> (born in <1907|DATE>) toured <Oslo|GPE> and <Lima|GPE>."
    assert {choose(text, 1, seed)[0].text for seed in range(20)} == {"Ada Voss"}
    assert len(choose(text)) == 4


def test_a_count_leaves_its_noun_outside():
    context, annotation = marked("The mill employed <300|CARDINAL> skilled workers.")
    annotation.phrases.append(Span(18, 37, "NP"))
    [answer] = choose_answers("c", context, annotation, AnswerSettings(), count=9, seed=0)
    assert (answer.text, answer.wh) == ("300", "how many")


def test_tags_tell_a_verb_from_a_modified_noun():
    context, annotation = marked("<Norvik|ORG> exports to <Lima|GPE>.")
    assert len(choose_answers("c", context, annotation, AnswerSettings(), count=9, seed=0)) == 1
    annotation.tags.append(Span(7, 14, "VBZ"))
    assert len(choose_answers("c", context, annotation, AnswerSettings(), count=9, seed=0)) == 2


@pytest.mark.parametrize(
    ("text", "openings"),
    [
        ("It shut in <1988|DATE>.", {"when", "in what year", "what year"}),
        ("It shut in <May 1988|DATE>.", {"when"}),
        ("It ran for <300 years|DATE>.", {"how long"}),
        ("It is <93 metres|QUANTITY> high.", {"how high"}),
        ("She lived in <Oslo|GPE>.", {"where", "what place"}),
        ("It was <Ada|PERSON>'s mill.", {"whose"}),
        ("It blocks <kinase B|PROTEIN>.", {"what"}),
    ],
)
def test_the_opening_suits_the_answer(text, openings):
    assert {choose(text, seed=seed)[0].wh for seed in range(40)} == openings


def test_a_table_of_ones_own_picks_types_and_openings():
    answers = choose(MILL, wh=(WhRule(types="PERSON", phrases={"wer": 1}),))
    assert {(answer.text, answer.wh) for answer in answers} == {("Ada Voss", "wer"), ("Bo Ito", "wer")}


def test_settings_survive_json():
    text = json.dumps(dataclasses.asdict(AnswerSettings()))
    assert TypeAdapter(AnswerSettings).validate_json(text) == AnswerSettings()


@pytest.mark.parametrize(
    "bad",
    [
        {"phrase_share": 2},
        {"max_words": 0},
        {"debris": "("},
        {"wh": [{"phrases": {"Who": 1}}]},
        {"wh": [{"text": "["}]},
    ],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValueError):
        TypeAdapter(AnswerSettings).validate_python(bad)
