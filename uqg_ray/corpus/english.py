"""The little that answer choice and cloze questions know about English, as settings."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True, kw_only=True)
class Words:
    """Each list is one string of lower-case words with spaces between."""

    articles: str = "the a an"
    determiners: str = """this these those its his her their our my your such some any each every both either neither
        all no other another many most several few more much same various"""
    pronouns: str = (
        "i you he she it we they him them us me there one itself himself herself themselves others"
    )
    prepositions: str = """of in on at to for from by with as into onto upon over under about above below between among
        through throughout during after before since until near across along around against within without towards
        toward behind beyond beside outside inside via per than like despite including following according unlike"""
    conjunctions: str = "and or but nor yet so"
    relatives: str = "which who that"
    subordinators: str = (
        "when where while whereas although though because if unless whether whose whom what how why"
    )
    adverbs: str = """also then later not never still now often soon once already again thus however therefore first
        only just even always sometimes today instead meanwhile nevertheless moreover furthermore ever very too well"""
    auxiliaries: str = "is are was were can could will would may might must should shall"
    perfects: str = "has have had"  # auxiliaries only before a participle
    verbs: str = """do does did be been became become becomes began begun bore born borne bought broke brought built
        came caught chose chosen drew drawn drove fell felt flew fought found gave given got grew grown held kept knew
        known laid lay led left lost made meant met paid ran rose said sang sank sat saw seen sent set shot shown sold
        sought spent spoke spoken stood struck swept taken taught threw thought told took underwent undertook went
        withdrew won wore wrote written put cut hit spread rebuilt oversaw overthrew arose fled dug hung
        allows appears begins believes belongs calls carries comes connects consists contains continues covers
        depends describes employs exists extends feeds flows follows gives goes grows holds includes involves joins
        keeps leads lies lives makes means meets occurs offers operates owns produces provides reaches receives refers
        remains represents requires rises runs says seems sells serves shows stands suggests takes tells uses writes
        include contain consist remain occur provide require refer appear"""  # past forms in "ed" need no listing
    not_verbs: str = (
        "hundred sacred speed seed breed reed need feed creed red bed shed seaweed watershed seabed riverbed"
    )

    @cached_property
    def _classes(self) -> dict[str, str]:
        lists = {name: words for name, words in vars(self).items() if isinstance(words, str)}
        return {word: name for name, words in lists.items() for word in words.split()}

    def kind(self, word: str) -> str:
        """The name of the list that holds the word, in the case given, or "" for a noun or an adjective."""
        if kind := self._classes.get(word):
            return "" if kind == "not_verbs" else kind
        if word.islower() and word.isalpha():
            return "verbs" if word.endswith("ed") else "adverbs" if word.endswith(_ADVERB_ENDINGS) else ""
        return ""

    def is_verb(self, word: str) -> bool:
        return self.kind(word) in ("verbs", "auxiliaries", "perfects")

    def is_content(self, word: str) -> bool:
        return self.kind(word) in ("", "verbs")


_ADVERB_ENDINGS = (
    "lly",
    "tly",
    "ely",
    "sly",
    "dly",
    "gly",
    "rily",
    "nly",
    "hly",
    "kly",
    "larly",
    "erly",
    "wly",
)
