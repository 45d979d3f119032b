"""LM-type questions: a causal language model is shown a text and an answer, and asks (Appendix A.1)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from uqg_ray.corpus.answers import Answer
from uqg_ray.hardware import Precision
from uqg_ray.identity import seeded
from uqg_ray.words import holds, words

Asked = tuple[str, float]  # a question and its score
Case = tuple[str, Answer]  # a context and one of its answers


class WorkedExample(NamedTuple):
    context: str
    answer: str
    question: str


# Written for this project, about things that don't exist. They are the only questions that a run is shown.
WORKED_EXAMPLES = (
    WorkedExample(
        "The observatory on Mount Kerrin, designed by Ilse Varga, opened to the public in 1912.",
        "Ilse Varga",
        "Who designed the observatory on Mount Kerrin?",
    ),
    WorkedExample(
        "After two poor harvests, the council of Tressel abolished the grain tax in March 1764.",
        "March 1764",
        "When did the council of Tressel abolish the grain tax?",
    ),
    WorkedExample(
        "Marsh finches line their nests with sheep's wool, which keeps the eggs dry.",
        "sheep's wool",
        "What do marsh finches use to line their nests?",
    ),
    WorkedExample(
        "At its peak the Aldren cannery employed 340 workers and shipped herring across the Baltic.",
        "340",
        "How many workers did the Aldren cannery employ at its peak?",
    ),
    WorkedExample(
        "Oduya studied law in Port Sable before she joined the Harbour Union as its secretary.",
        "Port Sable",
        "Where did Oduya study law?",
    ),
    WorkedExample(
        "The patent was bought by Corvane Motors, which built the first engines two years later.",
        "Corvane Motors",
        "Which company bought the patent?",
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
    filter: Literal["exact", "contains", "off"] = "contains"
    min_shared_words: int = 1  # with the text; fewer is drift, or a worked example said again
    attempts: int = 1  # for each answer: the first is greedy, the rest are sampled
    max_tokens: int = 24
    batch_size: int = field(default=32, compare=False)

    def __post_init__(self) -> None:
        if min(self.attempts, self.max_tokens, self.batch_size) < 1:
            raise ValueError("attempts, max_tokens and batch_size must be at least 1")
        try:
            self.ask.format(context="", answer="")
            self.check.format(context="", question="")
        except (KeyError, IndexError) as error:
            raise ValueError(f"a prompt names the unknown field {error}") from None


class LMAsker:
    def __init__(self, settings: LMSettings, precision: Precision, seed: int) -> None:
        from uqg_ray.strategies.language_model import LanguageModel

        self.settings, self.seed = settings, seed
        self.model = LanguageModel(settings.model, precision, settings.batch_size)
        self.asking = self._worked(settings.ask + " {question}\n\n")
        self.checking = self._worked(settings.check + " {answer}\n\n")

    def ask(self, cases: Sequence[Case], dropped: Counter[str]) -> list[Asked | None]:
        """A question for each answer. One that gets none is counted under its last attempt's fault."""
        outcomes: list[Asked | str] = [""] * len(cases)
        for attempt in range(self.settings.attempts):
            # Answers of one sentence go side by side, so that their prompts share it.
            failed = [i for i, outcome in enumerate(outcomes) if isinstance(outcome, str)]
            failed.sort(key=lambda i: self._text(cases[i]))
            for i, outcome in zip(failed, self._attempt([cases[i] for i in failed], attempt), strict=True):
                outcomes[i] = outcome
        dropped.update(outcome for outcome in outcomes if isinstance(outcome, str))
        return [None if isinstance(outcome, str) else outcome for outcome in outcomes]

    def _attempt(self, cases: list[Case], attempt: int) -> list[Asked | str]:
        """For each case, a question or what was wrong with it."""
        settings = self.settings
        openings = [f" {answer.wh.capitalize()}" if settings.open_with_wh else "" for _, answer in cases]
        prompts = [
            self.asking + settings.ask.format(context=self._text(case), answer=case[1].text) + opening
            for case, opening in zip(cases, openings, strict=True)
        ]
        samplers = [seeded(self.seed, answer.id, attempt) for _, answer in cases] if attempt else None
        completions = self.model.complete(
            prompts, stops="?\n", max_tokens=settings.max_tokens, samplers=samplers
        )

        outcomes: list[Asked | str] = []
        for case, opening, completion in zip(cases, openings, completions, strict=True):
            if completion is None:
                outcomes.append("prompt too long for the language model")
                continue
            body, mark, _ = (opening + completion.text).partition("?")
            question = body.strip() + mark
            outcomes.append(self._fault(case, question) or (question, completion.score))
        return outcomes if settings.filter == "off" else self._answerable(cases, outcomes)

    def _fault(self, case: Case, question: str) -> str | None:
        if not question.endswith("?") or "\n" in question:
            return "not a question"
        if holds(question, case[1].text):
            return "answer inside its question"
        shared = {word for word in words(question) if len(word) > 3} & set(words(self._text(case)))
        return "strays from the text" if len(shared) < self.settings.min_shared_words else None

    def _answerable(self, cases: list[Case], outcomes: list[Asked | str]) -> list[Asked | str]:
        """The filter of A.1: the model must answer its own question with the answer that it was given."""
        prompts = {
            i: self.checking + self.settings.check.format(context=self._text(cases[i]), question=outcome[0])
            for i, outcome in enumerate(outcomes)
            if not isinstance(outcome, str)
        }
        replies = self.model.complete(list(prompts.values()), stops="\n", max_tokens=self.settings.max_tokens)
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
