"""LM-type questions: a causal language model is shown a text and an answer, and asks (Appendix A.1)."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from uqg_ray.corpus.annotators.interface import check_patterns
from uqg_ray.corpus.answers import Answer
from uqg_ray.hardware import Inference
from uqg_ray.identity import added, seeded
from uqg_ray.words import holds, words

Case = tuple[str, Answer]  # a context and one of its answers

_MAX_ANSWER_TOKENS = 12


class Asked(NamedTuple):
    question: str
    score: float
    answer: Answer


class WorkedExample(NamedTuple):
    context: str
    answer: str
    question: str


# Written for this project, about things that don't exist. They are the only questions that a run is shown.
# They put their text in other words, which is what copy-type questions can't teach.
WORKED_EXAMPLES = (
    WorkedExample(
        "The observatory on Mount Kerrin, designed by Ilse Varga, opened to the public in 1912.",
        "Ilse Varga",
        "Who was the architect of the Mount Kerrin observatory?",
    ),
    WorkedExample(
        "After two poor harvests, the council of Tressel abolished the grain tax in March 1764 to calm the "
        "starving villages.",
        "to calm the starving villages",
        "Why did Tressel's council get rid of the tax on grain?",
    ),
    WorkedExample(
        "Marsh finches line their nests with sheep's wool, which keeps the eggs dry.",
        "sheep's wool",
        "What material do marsh finches use to stop their eggs getting wet?",
    ),
    WorkedExample(
        "At its peak the Aldren cannery employed 340 workers and shipped herring across the Baltic.",
        "340",
        "How many people worked at the Aldren cannery when it was busiest?",
    ),
    WorkedExample(
        'Oduya, who had trained as a lawyer in Port Sable, took the lead in "Salt Road" opposite Teo Brandt.',
        "Salt Road",
        "What film did Oduya star in with Teo Brandt?",
    ),
    WorkedExample(
        "The patent was bought by Corvane Motors, which built the first engines two years later.",
        "Corvane Motors",
        "Which company purchased the patent?",
    ),
    WorkedExample(
        "Unable to pay its crews, the Hallin Line laid up its last ferry in 1931 and the pier fell derelict.",
        "1931",
        "When did the Hallin Line stop running ferries?",
    ),
)


@dataclass(frozen=True, kw_only=True)
class LMSettings:
    model: str = "HuggingFaceTB/SmolLM2-360M"
    window: Literal["sentence", "paragraph"] = "sentence"
    examples: tuple[WorkedExample, ...] = WORKED_EXAMPLES
    ask: str = "Text: {context}\nAnswer: {answer}\nQuestion:"
    check: str = "Text: {context}\nQuestion: {question}\nAnswer:"
    open_with_wh: bool = True  # start the question for the model, so that it fits the answer's type
    # Not the paper's way: the model is shown no answer, but asks, and then answers from the text.
    own_answers: bool = added(False)
    min_score: float = added(0.0)  # the geometric mean of the probabilities of what it wrote
    reject: str = added("")  # a regex that a question must not hold
    filter: Literal["exact", "contains", "off"] = "contains"
    min_shared_words: int = 1  # with the text; fewer is drift, or a worked example said again
    attempts: int = 1  # for each answer: the first is greedy, the rest are sampled
    max_tokens: int = 24
    batch_size: int = field(default=96, compare=False)

    def __post_init__(self) -> None:
        if min(self.attempts, self.max_tokens, self.batch_size) < 1:
            raise ValueError("attempts, max_tokens and batch_size must be at least 1")
        if self.own_answers and not re.search(r"\{question\}[^{}]*$", self.check):
            raise ValueError("with own_answers, `check` must end in {question} and then plain text")
        check_patterns(self.reject)
        try:
            self.ask.format(context="", answer="")
            self.check.format(context="", question="")
        except (KeyError, IndexError) as error:
            raise ValueError(f"a prompt names the unknown field {error}") from None


class LMAsker:
    def __init__(self, settings: LMSettings, precision: Inference, seed: int) -> None:
        from uqg_ray.strategies.language_model import LanguageModel

        self.settings, self.seed = settings, seed
        self.model = LanguageModel(settings.model, precision, settings.batch_size)
        self.asking = self._worked(settings.ask + " {question}\n\n")
        self.checking = self._worked(settings.check + " {answer}\n\n")

    def ask(self, cases: Sequence[Case], dropped: Counter[str]) -> list[Asked | None]:
        """A question for each answer. One that gets none is counted under its last attempt's fault."""
        outcomes: list[Asked | str] = [""] * len(cases)
        twins = self._twins(cases)
        for attempt in range(self.settings.attempts):
            failed = [i for i, outcome in enumerate(outcomes) if isinstance(outcome, str) and i not in twins]
            for i, outcome in zip(failed, self._attempt([cases[i] for i in failed], attempt), strict=True):
                outcomes[i] = outcome
        dropped.update(outcome or "repeats a question" for outcome in outcomes if isinstance(outcome, str))
        return [None if isinstance(outcome, str) else outcome for outcome in outcomes]

    def _twins(self, cases: Sequence[Case]) -> set[int]:
        """The cases whose prompt is that of an earlier one, as it can be when the answer is not shown."""
        if not self.settings.own_answers:
            return set()
        keys = [(context, self._text((context, answer)), answer.wh) for context, answer in cases]
        firsts = {key: i for i, key in reversed(list(enumerate(keys)))}
        return set(range(len(cases))) - set(firsts.values())

    def _attempt(self, cases: list[Case], attempt: int) -> list[Asked | str]:
        """For each case, a question or what was wrong with it."""
        settings = self.settings
        openings = [f" {answer.wh.capitalize()}" if settings.open_with_wh else "" for _, answer in cases]
        if settings.own_answers:
            lead, _, cue = settings.check.partition("{question}")
            lead = lead.rstrip(" ")
            worked, until = self.checking, re.escape(cue) + ".*\n"
        else:
            lead, cue = settings.ask, ""
            worked, until = self.asking, "[?\n]"
        prompts = [
            worked + lead.format(context=self._text(case), answer=case[1].text) + opening
            for case, opening in zip(cases, openings, strict=True)
        ]
        samplers = [seeded(self.seed, answer.id, attempt) for _, answer in cases] if attempt else None
        max_tokens = settings.max_tokens + _MAX_ANSWER_TOKENS * settings.own_answers
        completions = self.model.complete(prompts, until=until, max_tokens=max_tokens, samplers=samplers)
        outcomes = [
            self._read(case, opening + completion.text, completion.score, cue)
            if completion
            else "prompt too long for the language model"
            for case, opening, completion in zip(cases, openings, completions, strict=True)
        ]
        return (
            outcomes
            if settings.filter == "off" or settings.own_answers
            else self._answerable(cases, outcomes)
        )

    def _read(self, case: Case, written: str, score: float, cue: str) -> Asked | str:
        body, mark, rest = written.partition("?")
        question, answer = body.strip() + mark, case[1]
        if not mark or "\n" in question or re.search(self.settings.reject or "(?!)", question):
            return "not a question"
        if self.settings.own_answers:
            said, ended, _ = rest.removeprefix(cue).partition("\n")
            if not (ended and (found := self._found(case, said))):
                return "its answer is not in the text"
            answer = found
        if holds(question, answer.text):
            return "answer inside its question"
        shared = {word for word in words(question) if len(word) > 3} & set(words(self._text(case)))
        if len(shared) < self.settings.min_shared_words:
            return "strays from the text"
        return (
            "score below lm.min_score" if score < self.settings.min_score else Asked(question, score, answer)
        )

    def _found(self, case: Case, said: str) -> Answer | None:
        """The model's answer as a span of the sentence, which must hold it just once."""
        (context, answer), said = case, said.strip().strip('."“”')
        pattern = re.compile(rf"(?<!\w){re.escape(said)}(?!\w)", re.IGNORECASE)
        matches = list(pattern.finditer(context, *answer.sentence))
        if len(matches) != 1 or not 0 < len(words(said)) <= _MAX_ANSWER_TOKENS:
            return None
        return answer.moved_to(context, *matches[0].span())

    def _answerable(self, cases: list[Case], outcomes: list[Asked | str]) -> list[Asked | str]:
        """The filter of A.1: the model must answer its own question with the answer that it was given."""
        prompts = {
            i: self.checking
            + self.settings.check.format(context=self._text(cases[i]), question=outcome.question)
            for i, outcome in enumerate(outcomes)
            if not isinstance(outcome, str)
        }
        replies = self.model.complete(list(prompts.values()), until="\n", max_tokens=self.settings.max_tokens)
        checked = list(outcomes)
        for i, reply in zip(prompts, replies, strict=True):
            said, answer = reply.text if reply else "", cases[i][1].text
            if not (words(said) == words(answer) if self.settings.filter == "exact" else holds(said, answer)):
                checked[i] = "failed the answerability filter"
        return checked

    def _text(self, case: Case) -> str:
        context, answer = case
        return context[slice(*answer.sentence)] if self.settings.window == "sentence" else context

    def _worked(self, template: str) -> str:
        return "".join(template.format(**example._asdict()) for example in self.settings.examples)
