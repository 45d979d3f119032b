"""What a question from a parse says beyond its sentence's own words, as settings."""

from dataclasses import dataclass, field

_IN_FULL = {"n't": "not"}


@dataclass(frozen=True, kw_only=True)
class Verb:
    singular: str
    plural: str
    past: str
    past_plural: str

    def form(self, *, past: bool, plural: bool = False) -> str:
        return ((self.singular, self.plural), (self.past, self.past_plural))[past][plural]


@dataclass(frozen=True, kw_only=True)
class Openings:
    """What each of the wh-phrases asks for."""

    thing: tuple[str, ...] = ("what",)
    person: tuple[str, ...] = ("who",)
    choice: tuple[str, ...] = ("which",)
    owner: tuple[str, ...] = ("whose",)
    manner: tuple[str, ...] = ("how",)
    place: tuple[str, ...] = ("where",)
    amount: tuple[str, ...] = ("how many", "how much")
    before_noun: tuple[str, ...] = ("which", "in what")  # the endings of those that can't stand alone
    # The beginnings of those that stand for a preposition and its object together.
    adverbial: tuple[str, ...] = (
        "when",
        "where",
        "why",
        "how",
        "what year",
        "in what",
        "in which",
        "at what",
        "how long",
        "how old",
    )


@dataclass(frozen=True, kw_only=True)
class Wording:
    openings: Openings = Openings()
    be: Verb = Verb(singular="is", plural="are", past="was", past_plural="were")
    do: Verb = Verb(singular="does", plural="do", past="did", past_plural="did")
    causes: str = "causes"
    caused: str = "caused"
    happens: str = "happens to"
    happened: str = "happened to"
    action: str = "do"  # stands for a verb that is asked for
    about: str = "about"
    described: str = "described"
    like: str = "like"
    name: str = "the name of"
    other_name: str = "another name for"
    term: str = "the term for"
    abbreviation: str = "the abbreviation for"
    example: str = "an example of"
    examples: str = "examples of"
    both: str = "and"
    besides: tuple[str, ...] = ("besides", "along with")  # the seed picks one
    in_full: dict[str, str] = field(default_factory=_IN_FULL.copy)  # once parted from its auxiliary

    def __post_init__(self) -> None:
        if not self.besides:
            raise ValueError("besides needs at least one phrase")
