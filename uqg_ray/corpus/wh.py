"""How the question about an answer opens. The table comes from general knowledge, not labelled questions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from uqg_ray.corpus.annotators.interface import check_patterns
from uqg_ray.identity import added


@dataclass(frozen=True, kw_only=True)
class WhRule:
    """The openings for answers that meet every condition. With none, such answers are never chosen."""

    types: str = ""  # answer types with spaces between; empty for any
    before: str = ""  # a regex that the words just before the answer match, in any case
    text: str = ""  # a regex found in the answer
    after: str = ""  # a regex that the text just after the answer matches
    roles: str = added("")  # what the answer does in a parse, with spaces between; empty for any, or none
    phrases: dict[str, float] = field(default_factory=dict)  # opening -> weight

    def __post_init__(self) -> None:
        check_patterns(self.before, self.text, self.after)
        for phrase, weight in self.phrases.items():
            if not phrase.strip() or phrase != phrase.lower() or not weight > 0:
                raise ValueError(
                    f"a wh-phrase must be in lower case with a weight above 0: {phrase!r} = {weight}"
                )

    def fits(self, answer_type: str, role: str, before: str, text: str, after: str) -> bool:
        return bool(
            (not self.types or answer_type in self.types.split())
            and (not self.roles or role in self.roles.split())
            and (not self.before or re.search(rf"(?i)(?<!\w)(?:{self.before})\s*$", before))
            and re.search(self.text, text)
            and re.match(self.after, after)
        )


_PLACES = "GPE LOC FAC"
_YEAR = r"^\d{3,4}(?: BCE?| AD| CE)?$"
_DURATION = r"\w (?:(?:second|minute|hour|day|week|month|year|decade)s?|centuries)$"
_PLURAL = r" (?:[\w-]+ ){0,2}(?:[a-z]{3,}s|people|\w*men|children)\b"
_ASIDE = r"(?: \(.*?\))?"

_THINGS = "NAME NORP WORK_OF_ART PRODUCT EVENT LAW"
_NOMINAL = "subject object oblique attribute item apposition example name aside"

# The first rule that fits decides. After a bare "which", and often after "what", the generator names a kind.
WH_RULES = (
    WhRule(roles="reason cause", phrases={"why": 3, "what": 1}),
    WhRule(roles="manner means", phrases={"how": 1}),
    WhRule(roles="time", phrases={"when": 1}),
    WhRule(roles="quality", phrases={"how": 1, "what": 1}),
    WhRule(roles="owner", types="PERSON ORG NORP", phrases={"whose": 3, "who": 1}),
    WhRule(roles="owner"),
    WhRule(roles="date", text=_YEAR, phrases={"what year": 1, "when": 1}),
    WhRule(
        roles="kind",
        types="PHRASE NORP",
        phrases={"what type of": 2, "what kind of": 2, "which": 1, "what": 1},
    ),
    WhRule(roles="kind", types=f"PERSON ORG LANGUAGE {_PLACES} {_THINGS}", phrases={"which": 1, "what": 1}),
    WhRule(roles="kind date"),
    WhRule(roles="count", text=r"(?i)^(?:\w+ )?(?:one|1|half)$"),
    WhRule(roles="count", phrases={"how many": 1}),
    WhRule(roles=_NOMINAL, types="PERSON PEOPLE", phrases={"who": 8, "which": 1, "what": 1}),
    WhRule(roles="subject", types="ORG NORP", phrases={"who": 3, "what": 4, "which": 3}),
    WhRule(roles="object", types="ORG NORP", before="by(?: the)?", phrases={"who": 3, "what": 2, "which": 1}),
    WhRule(
        roles="oblique attribute",
        types=f"ORG {_PLACES}",
        before="(?:in|at|to|into|from|near)(?: the)?",
        phrases={"where": 5, "what": 2, "which": 1, "in what": 1, "in which": 1},
    ),
    WhRule(roles=_NOMINAL, types=f"ORG LIST {_PLACES} {_THINGS}", phrases={"what": 3, "which": 1}),
    WhRule(roles="oblique", types="NP", before="at|near|inside|beneath", phrases={"where": 1, "what": 1}),
    WhRule(roles=_NOMINAL, types="NP", phrases={"what": 8, "which": 1}),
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
    rules: Sequence[WhRule], answer_type: str, before: str, text: str, after: str, role: str = ""
) -> dict[str, float]:
    """The openings for an answer, given the rest of its sentence, with their weights."""
    return next((rule.phrases for rule in rules if rule.fits(answer_type, role, before, text, after)), {})
