import time
from collections import Counter

from tests.toy_annotators import marked
from uqg_ray.corpus.annotators import Annotation, Span
from uqg_ray.corpus.answers import AnswerSettings
from uqg_ray.pipeline.workers.asking import Choice
from uqg_ray.pipeline.workers.clozes import AskIntroClozes
from uqg_ray.strategies.copy_type import ClozeSettings
from uqg_ray.strategies.intro_cloze import IntroClozeSettings, intro_clozes

INTRO = "The granite lighthouse was designed by <Ilse Varga|PERSON> for the harbour board."
FILLER = "Storms are common. Gulls nest there. Boats pass daily. Nobody stays long."
SUPPORT = "In spring the harbour board asked <Ilse Varga|PERSON>, who then designed a lighthouse of granite."
CHANCE = "Years afterwards <Ilse Varga|PERSON> took up beekeeping."


def asked(*paragraphs, **settings):
    rows = [
        {"id": f"p{number}", "doc_id": "d", "title": "Tressel", "context": text}
        | {part: [span._asdict() for span in spans] for part, spans in vars(annotation).items()}
        for number, (text, annotation) in enumerate(map(marked, paragraphs))
    ]
    choice = Choice(AnswerSettings(), 1, (0, ""))
    return AskIntroClozes(
        choice=choice, settings=IntroClozeSettings(**settings), wording=ClozeSettings()
    ).map(rows, Counter())


def test_the_answer_is_the_mention_whose_sentence_supports_the_question():
    [row] = asked(INTRO, CHANCE, FILLER, SUPPORT)
    assert row["question"] == "The granite lighthouse was designed by ___ for the harbour board."
    assert row["context"].startswith("In spring")
    assert row["answers"] == {"text": ["Ilse Varga"], "answer_start": [row["context"].index("Ilse")]}
    assert asked(INTRO, CHANCE, FILLER) == []


def test_it_can_be_put_as_a_wh_question():
    [row] = asked(INTRO, FILLER, SUPPORT, form="wh")
    assert row["question"].startswith("Who was the granite lighthouse designed by")


def test_only_the_opening_asks_and_never_of_its_own_paragraph():
    assert asked(FILLER, INTRO, SUPPORT) == []
    assert asked(f"{INTRO} {SUPPORT}", FILLER) == []


def test_a_verb_phrase_is_an_answer_where_there_are_tags():
    def tagged(text, tags):
        starts = [text.index(word) for word in text.rstrip(".").split()]
        spans = [
            Span(at, at + len(word), tag)
            for at, word, tag in zip(starts, text.rstrip(".").split(), tags.split(), strict=True)
        ]
        return text, Annotation([Span(0, len(text))], [], [], spans)

    intro = tagged("Marsh finches often gather wool for spring nests.", "NN NNS RB VBP NN IN NN NNS")
    body = tagged(
        "For nests during spring, marsh finches often gather wool.", "IN NNS IN NN NN NNS RB VBP NN"
    )
    [cloze] = intro_clozes("", [intro, body], IntroClozeSettings(), AnswerSettings())
    assert body[0][slice(*cloze.answer.span[:2])] == "often gather wool"


def test_time_is_linear_in_the_length_of_an_article():
    def seconds(paragraphs):
        article, started = [marked(SUPPORT)] * paragraphs, time.process_time()
        assert intro_clozes("", article, IntroClozeSettings(), AnswerSettings())
        return time.process_time() - started

    assert seconds(3000) < 30 * seconds(300)
