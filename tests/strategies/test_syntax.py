import dataclasses
import itertools
import random

import pytest

from tests.parses import all_questions, parsed
from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.answers import AnswerSettings, choose_answers
from uqg_ray.corpus.tree import parse
from uqg_ray.corpus.wh import WhRule
from uqg_ray.strategies.copy_type import ClozeSettings, parsed_question
from uqg_ray.strategies.wording import Openings, Verb, Wording
from uqg_ray.words import words

ADA = "[nsubj compound=Ada Voss]"
MILL = f"{ADA} built [dobj a compound=stone mill] [prep in pobj=Oslo] ."
OWNER = "[nsubj The owner [prep of pobj=Norvik] , [appos compound=Ada Voss] ,] built [dobj a bridge] ."
PASSIVE = "[nsubjpass The mill] auxpass=was built/VBN [agent by [pobj compound=Ada Voss]] ."

# By role: a sentence, an answer, and questions that must be among those asked.
ROLES = {
    "subject": (MILL, "Ada Voss", "Who built a stone mill in Oslo?"),
    "object": (
        MILL,
        "a stone mill",
        "What did Ada Voss build in Oslo?",
        "What was built by Ada Voss in Oslo?",
    ),
    "oblique": (MILL, "Oslo", "Where did Ada Voss build a stone mill?"),
    "kind": (MILL, "stone", "What kind of mill did Ada Voss build in Oslo?"),
    "attribute": (
        f"{ADA} was [attr the owner [prep of pobj=Norvik]] .",
        "Norvik",
        "What was Ada Voss the owner of?",
    ),
    "apposition": (OWNER, "Ada Voss", "Who was the owner of Norvik?", "Who built a bridge?"),
    "item": (
        f"{ADA} visited [dobj Oslo , [conj Lima cc=and conj=Turin]] .",
        "Lima",
        "What did Ada Voss visit besides Oslo and Turin?",
    ),
    "count": (
        "[nsubj The mill] employed [dobj nummod=300 workers] .",
        "300",
        "How many workers did the mill employ?",
    ),
    "owner": (
        "nsubj=Norvik sold [dobj [poss compound=Bo Ito case='s] mill] .",
        "Bo Ito",
        "Whose mill did Norvik sell?",
    ),
    "date": (
        "[nsubj The nummod=1907 compound=spring flood] ruined [dobj the mill] .",
        "1907",
        "When was the spring flood?",
    ),
    "name": (
        "[nsubjpass The amod=old mill] auxpass=was named/VBN oprd=Vega .",
        "Vega",
        "What was the name of the old mill?",
        "What was the old mill named?",
    ),
    "example": (
        "nsubj=Norvik sold [dobj crops [prep amod=such as pobj=barley]] .",
        "barley",
        "Which crops did Norvik sell?",
    ),
    "aside": (
        "[nsubj The compound=Nordic compound=Rail Company ( appos=NRC )] built [dobj a bridge] .",
        "NRC",
        "What is the abbreviation for the Nordic Rail Company?",
    ),
    "cause": (
        "[nsubj The mill] closed [prep because pcomp=of [pobj a flood]] .",
        "a flood",
        "Why did the mill close?",
        "What caused the mill to close?",
    ),
    "reason": (
        f"{ADA} built [dobj a mill] [advcl aux=to/TO grind dobj=corn] .",
        "to grind corn",
        "Why did Ada Voss build a mill?",
    ),
    "means": (
        "nsubj=Norvik sold dobj=corn [prep through [pobj a broker]] .",
        "a broker",
        "How did Norvik sell corn?",
    ),
    "manner": (
        f"{ADA} raised dobj=money [prep by [pcomp selling [dobj the farm]]] .",
        "by selling the farm",
        "How did Ada Voss raise money?",
    ),
    "time": (
        "[nsubj The mill] closed [advcl advmod=when [nsubj the river] froze] .",
        "when the river froze",
        "When did the mill close?",
    ),
    "statement": (
        f"{ADA} said [ccomp mark=that [nsubj the wheel] was acomp=rusty] .",
        "the wheel was rusty",
        "What did Ada Voss say about the wheel?",
    ),
    "quality": (
        "[nsubj The amod=old wheel] was advmod=also [acomp advmod=very rusty] .",
        "very rusty",
        "What was the old wheel like?",
    ),
    "action": (
        f"{ADA} wanted [xcomp aux=to/TO build [dobj a mill]] .",
        "build a mill",
        "What did Ada Voss want to do?",
    ),
}


def asked(sentence, text, **cloze):
    found = all_questions(*parsed(sentence), **cloze)
    return {question for (answer, _), questions in found.items() if answer == text for question in questions}


@pytest.mark.parametrize("role", ROLES)
def test_each_role_has_its_questions(role):
    sentence, text, *expected = ROLES[role]
    assert set(expected) <= all_questions(*parsed(sentence))[text, role]


@pytest.mark.parametrize(
    ("sentence", "text", "expected"),
    [
        (PASSIVE, "Ada Voss", {"Who built the mill?", "Who was the mill built by?"}),
        (PASSIVE, "built by Ada Voss", {"What happened to the mill?"}),
        (OWNER, "built a bridge", {"What did the owner of Norvik do?"}),
        (OWNER, "Norvik", set()),  # nothing is lifted out of a subject
        (f"[prep In pobj=1907] , {ADA} advmod=also moved .", "Ada Voss", {"Who moved in 1907?"}),
        (f"{ADA} aux=did neg=not sell [dobj a mill] .", "a mill", {"What did Ada Voss not sell?"}),
        (
            "[nsubj compound=Ada Voss , [relcl nsubj=who built [dobj the mill]] ,] visited dobj=Lima .",
            "Ada Voss",
            {"Who built the mill?", "Who visited Lima?"},
        ),
        (
            "[nsubj The mill] opened cc=and [conj auxpass=was sold/VBN [prep in pobj=1950]] .",
            "1950",
            {f"{opening} was the mill sold?" for opening in ("When", "In what year", "What year")},
        ),
        (
            f"{ADA} hired [dobj [poss compound=Ada Voss case='s] son] .",
            "Ada Voss",
            set(),
        ),  # it would give itself away
    ],
)
def test_the_clause_is_put_in_order(sentence, text, expected):
    assert asked(sentence, text) == expected


def test_optional_parts_go_to_meet_a_length_or_by_chance():
    sentence = (
        f"{ADA} built [dobj a amod=large compound=stone mill] [prep in pobj=Oslo] [prep in pobj=1907] ."
    )
    assert asked(sentence, "Ada Voss") == {"Who built a large stone mill in Oslo in 1907?"}
    assert asked(sentence, "Ada Voss", parsed_words=(4, 4)) == {"Who built a stone mill?"}
    assert asked(sentence, "Ada Voss", prune=1) == {"Who built a stone mill?"}
    assert len(asked(sentence, "Ada Voss", prune=0.5)) > 4


def test_every_word_that_a_question_adds_is_a_setting():
    marked = {name: "ñ" for name, value in vars(Wording()).items() if isinstance(value, str)}
    verb = Verb(singular="ñ", plural="ñ", past="ñ", past_plural="ñ")
    wording = Wording(**marked, be=verb, do=verb, besides=("ñ",))
    markers, seen = vars(AnswerSettings().grammar.markers).values(), set()
    for sentence in SENTENCES:
        context, annotation = parsed(sentence)
        own = {*words(context), *(link.lemma for link in annotation.links)}
        for questions in all_questions(context, annotation, seeds=10, wording=wording).values():
            seen |= {word for question in questions for word in words(question)} - own
    openings = {word for rule in AnswerSettings().wh for phrase in rule.phrases for word in words(phrase)}
    assert {word for word in seen - openings if word not in markers} == {"n"}


def test_other_wh_phrases_keep_their_forms_once_they_are_named():
    context, annotation = parsed(ROLES["owner"][0])
    settings = AnswerSettings(wh=(WhRule(roles="owner", phrases={"which person's": 1}),))
    [answer] = choose_answers("c", context, annotation, settings, count=1, seed=0)

    def question(**openings):
        cloze = ClozeSettings(wording=Wording(openings=Openings(**openings)))
        return parsed_question(context, parse(context, annotation), answer, cloze, settings.grammar, 0)

    assert question() is None
    assert question(owner=("which person's",)) == ("Which person's mill did Norvik sell?", 1)


def test_an_answer_without_a_role_has_no_question():
    context, annotation = parsed(MILL)
    settings = AnswerSettings()
    [answer] = choose_answers("c", context, annotation, settings, count=1, seed=0)
    answer, words = dataclasses.replace(answer, role=""), parse(context, annotation)
    assert parsed_question(context, words, answer, ClozeSettings(), settings.grammar, 0) is None


def damaged(rng):
    """Two of the sentences above with some tags, relations and heads redrawn, up to all of them."""
    context, annotation = parsed(*rng.sample(SENTENCES, 2))
    tags, links, rate = list(annotation.tags), list(annotation.links), rng.choice([0.1, 0.3, 1])
    for at in range(len(tags)):
        if rng.random() < rate:
            tags[at] = tags[at]._replace(label=rng.choice(TAGS.split()))
        if rng.random() < rate:
            links[at] = links[at]._replace(relation=rng.choice(RELATIONS.split()))
        if rng.random() < rate:
            above = head = rng.randrange(-1, len(tags))
            while above not in (-1, at):
                above = links[above].head
            if above == -1:  # no cycle
                links[at] = links[at]._replace(head=head)
    cuts = sorted(rng.sample(range(len(tags)), 4))
    drawn = [Span(tags[a].start, tags[b].end, rng.choice(LABELS.split())) for a, b in (cuts[:2], cuts[2:])]
    entities = drawn if rng.random() < rate else annotation.entities
    return context, Annotation(annotation.sentences, entities, [], tags, links)


SENTENCES = sorted({PASSIVE, *(sentence for sentence, *_ in ROLES.values())})
TAGS = "NN NNS NNP VB VBD VBZ VBN VBG MD JJ IN DT CD WDT WP$ WRB POS HYPH ,"
LABELS = "PERSON ORG GPE DATE CARDINAL MONEY NORP"
RELATIONS = """ROOT nsubj nsubjpass csubj expl dobj attr oprd dative pobj npadvmod prep agent pcomp conj cc
    appos nummod poss amod compound det advcl ccomp xcomp acomp relcl acl aux auxpass mark advmod neg punct"""


def test_no_tree_crashes_and_offsets_are_exact():
    rng, roles = random.Random(0), set()
    settings, cloze = AnswerSettings(terms=("mill", "the", "of Norvik")), ClozeSettings()
    for seed in range(1500):
        context, annotation = damaged(rng)
        words = parse(context, annotation)
        answers = choose_answers("c", context, annotation, settings, count=99, seed=seed)
        for one, other in itertools.pairwise(sorted(answers, key=lambda answer: answer.start)):
            assert one.end <= other.start
        for answer in answers:
            assert answer.text == context[answer.start : answer.end] == answer.text.strip()
            assert answer.sentence[0] <= answer.start < answer.end <= answer.sentence[1]
            assert answer.id == f"c-{answer.start}-{answer.end}"
            if question := parsed_question(context, words, answer, cloze, settings.grammar, seed):
                assert question[0].lower().startswith(answer.wh) and question[0].endswith("?")
                roles.add(answer.role)
    assert roles == set(ROLES)
