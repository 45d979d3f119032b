"""How the question about an answer opens. The table comes from general knowledge, not labelled questions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from uqg_ray.corpus.annotators.interface import check_patterns


@dataclass(frozen=True, kw_only=True)
class WhRule:
    """The openings for answers that meet every condition. With none, such answers are never chosen."""

    types: str = ""  # answer types with spaces between; empty for any
    before: str = ""  # a regex that the words just before the answer match, in any case
    text: str = ""  # a regex found in the answer
    after: str = ""  # a regex that the text just after the answer matches
    phrases: dict[str, float] = field(default_factory=dict)  # opening -> weight

    def __post_init__(self) -> None:
        check_patterns(self.before, self.text, self.after)
        for phrase, weight in self.phrases.items():
            if not phrase.strip() or phrase != phrase.lower() or not weight > 0:
                raise ValueError(
                    f"a wh-phrase must be in lower case with a weight above 0: {phrase!r} = {weight}"
                )

    def fits(self, answer_type: str, before: str, text: str, after: str) -> bool:
        return bool(
            (not self.types or answer_type in self.types.split())
            and (not self.before or re.search(rf"(?i)(?<!\w)(?:{self.before})\s*$", before))
            and re.search(self.text, text)
            and re.match(self.after, after)
        )


_PLACES = "GPE LOC FAC"
_YEAR = r"^\d{3,4}(?: BCE?| AD| CE)?$"
_DURATION = r"\w (?:(?:second|minute|hour|day|week|month|year|decade)s?|centuries)$"
_PLURAL = r" (?:[\w-]+ ){0,2}(?:[a-z]{3,}s|people|\w*men|children)\b"
_ASIDE = r"(?: \(.*?\))?"

# The first rule that fits decides.
WH_RULES = (
    WhRule(types="PERSON", after="['’]s ", phrases={"whose": 1}),
    WhRule(types="PERSON", phrases={"who": 1}),
    WhRule(types="ORG", before="(?:at|in)(?: the)?", phrases={"where": 3, "what": 1}),
    WhRule(types="ORG", after=f"{_ASIDE} (?:is|was) ", phrases={"what": 4, "what organization": 1}),
    WhRule(types="ORG", before="(?:^|by )(?:the)?", phrases={"who": 4, "what": 1, "what organization": 1}),
    WhRule(types="ORG", phrases={"what": 4, "what organization": 1}),
    WhRule(types=_PLACES, before="(?:in|at|on|to|into|from)(?: the)?", phrases={"where": 6, "what place": 1}),
    WhRule(types=_PLACES, phrases={"what": 6, "what place": 1, "which place": 1}),
    WhRule(types="DATE", before="in", text=_YEAR, phrases={"when": 5, "in what year": 3, "what year": 2}),
    WhRule(types="DATE", text=r"\bold$|\baged?\b", phrases={"how old": 1}),
    WhRule(types="DATE", before="aged?(?: of)?", phrases={"how old": 1}),
    WhRule(
        types="DATE TIME", before="for|lasted|lasts|took|takes|spent", text=_DURATION, phrases={"how long": 1}
    ),
    WhRule(types="DATE TIME", text=_DURATION),
    WhRule(types="DATE", text=r"\d|century| ago$", phrases={"when": 1}),
    WhRule(types="TIME", text=r"\d:\d|\d ?[ap]\.?m", phrases={"when": 1, "at what time": 1}),
    WhRule(types="CARDINAL", text=r"(?i)^(?:\w+ )?(?:one|1|half|zero|0|\d\.\d+)$"),
    WhRule(types="CARDINAL", before="population (?:of|was|is)", phrases={"what": 1}),
    WhRule(types="CARDINAL", after=f" of |{_PLURAL}", phrases={"how many": 1}),
    WhRule(types="MONEY", phrases={"how much": 1}),
    WhRule(types="PERCENT", phrases={"what percentage": 3, "how much": 1}),
    *(
        WhRule(types="QUANTITY", after=rf"{_ASIDE} {size}\b", phrases={f"how {size}": 1})
        for size in ("long", "high", "tall", "wide", "deep", "thick")
    ),
    WhRule(types="QUANTITY", after=f"{_ASIDE} (?:north|south|east|west|from|away)", phrases={"how far": 1}),
    WhRule(
        types="QUANTITY", text="gram|ton|lit[re]|gallon|pound|ounce|kg|lb|watt|cubic", phrases={"how much": 1}
    ),
    WhRule(types="DATE TIME CARDINAL ORDINAL"),  # "today", "annual", "first", a number that counts nothing
    WhRule(types="LANGUAGE", phrases={"what language": 3, "which language": 1}),
    WhRule(types="EVENT", phrases={"what": 3, "what event": 1}),
    WhRule(phrases={"what": 1}),
)


def wh_phrases(
    rules: Sequence[WhRule], answer_type: str, before: str, text: str, after: str
) -> dict[str, float]:
    """The openings for an answer, given the rest of its sentence, with their weights."""
    return next((rule.phrases for rule in rules if rule.fits(answer_type, before, text, after)), {})
