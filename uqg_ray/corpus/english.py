"""The little that answer choice and cloze questions know about English, as settings."""

import re
from dataclasses import astuple, dataclass
from functools import cache, cached_property

from uqg_ray.corpus.annotators.interface import check_patterns
from uqg_ray.identity import added

_KINDS = (
    *("articles", "determiners", "pronouns", "prepositions", "conjunctions", "relatives", "subordinators"),
    *("adverbs", "auxiliaries", "perfects", "verbs", "nouns"),
)


@dataclass(frozen=True, kw_only=True)
class Cues:
    """Regular expressions for single words with a part to play. An empty one never matches a word."""

    both: str = "and"
    either: str = "and|or"
    of: str = "of"
    to: str = "to"
    by: str = "by"
    the: str = "the"
    that: str = "that"
    between: str = "between"
    examples: str = r"\w such as|including"
    owners: str = r"an?|his|her|its|their|\w['’]s"
    possessive: str = "['’]s"
    speaker: str = "I"  # capitalised, and yet no name
    participle: str = ".*ing"
    plural: str = "[a-z]+[^isu]s|[a-z]+ies"

    def __post_init__(self) -> None:
        check_patterns(*astuple(self))

    def fits(self, cue: str, word: str) -> bool:
        return bool(word and re.fullmatch(getattr(self, cue), word))

    def pattern(self, template: str) -> re.Pattern[str]:
        """The template, with each `<cue>` filled in."""
        return _filled(self, template)


@cache
def _filled(cues: Cues, template: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"<(\w+)>", lambda cue: f"(?:{getattr(cues, cue[1]) or '(?!)'})", template))


@dataclass(frozen=True, kw_only=True)
class Words:
    """Each list is one string of lower-case words with spaces between."""

    articles: str = "the a an"
    determiners: str = (
        "this these those its his her their our my your such some any each every both either neither all no "
        "other another many most several few more much same various"
    )
    pronouns: str = (
        "i you he she it we they him them us me there one itself himself herself themselves others"
    )
    prepositions: str = (
        "of in on at to for from by with as into onto upon over under about above below between among "
        "through throughout during near across along around against within without towards toward behind "
        "beyond beside besides outside inside via per than like despite including following according "
        "unlike after before since until"
    )
    conjunctions: str = "and or but nor yet so"
    relatives: str = "which who that"
    subordinators: str = (
        "when where while whereas although though because if unless whether whose whom what how why"
    )
    adverbs: str = (
        "also then later not never still now often soon once already again thus however therefore first "
        "only just even always sometimes today instead meanwhile nevertheless moreover furthermore ever "
        "very too well"
    )
    auxiliaries: str = "is are was were can could will would may might must should shall"
    # Auxiliaries only before a participle.
    perfects: str = "has have had"
    # Past forms in "ed" need no listing.
    verbs: str = (
        "do does did be been became began begun bore born borne bought broke brought built came caught "
        "chose chosen drew drawn drove fell felt flew fought found gave given got grew grown held kept knew "
        "known laid lay led left lost made meant met paid ran rose said sang sank sat saw seen sent shot "
        "shown sold sought spent spoke spoken stood struck swept taken taught threw thought told took "
        "underwent undertook went withdrew won wore wrote written set put cut hit spread rebuilt oversaw "
        "overthrew arose fled dug hung allows appears attracts becomes begins believes belongs calls "
        "carries comes connects consists contains continues covers depends describes draws eats employs "
        "exists extends feeds flows follows gives goes grows holds includes involves joins keeps leads lies "
        "lives makes means meets occurs offers operates owns produces provides reaches receives refers "
        "remains represents requires rises runs says seems sells serves shows stands suggests takes tells "
        "uses weighs writes appear become consist contain include occur provide reach refer remain require "
        "weigh"
    )
    # Nouns and adjectives that their ending would misplace.
    nouns: str = (
        "hundred sacred speed seed breed reed need creed red bed shed seaweed watershed seabed riverbed"
    )
    # Prepositions that can also open a clause.
    clause_prepositions: str = "after before since until"
    verb_endings: str = "ed"
    adverb_endings: str = "lly tly ely sly dly gly rily nly hly kly larly erly wly"
    # These mark a long word as a common noun, not a name.
    noun_endings: str = "tion sion ment ship ance ence ies ers ness ture ing"
    cues: Cues = added(Cues())

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return {word: kind for kind in _KINDS for word in getattr(self, kind).split()}

    def kind(self, word: str) -> str:
        """The name of the word's list, or "" for a noun, an adjective, a number or anything capitalised."""
        if kind := self._kinds.get(word):
            return "" if kind == "nouns" else kind
        if not (word.islower() and word.isalpha()):
            return ""
        if _ends(word, self.verb_endings):
            return "verbs"
        return "adverbs" if _ends(word, self.adverb_endings) else ""

    def is_verb(self, word: str) -> bool:
        return self.kind(word) in ("verbs", "auxiliaries", "perfects")

    def is_content(self, word: str) -> bool:
        return self.kind(word) in ("", "verbs")

    def looks_common(self, word: str) -> bool:
        """Whether a lower-case word is unlikely to be a name."""
        return bool(self.kind(word)) or (len(word) > 8 and _ends(word, self.noun_endings))


def _ends(word: str, endings: str) -> bool:
    return word.endswith(tuple(endings.split()))
