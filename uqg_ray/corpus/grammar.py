"""The English words that give a parse its meaning, as settings. Verbs are listed by their lemmas."""

from dataclasses import dataclass, field

from uqg_ray.identity import added


def _listed(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(","))


_PREPOSITIONS = {
    "example": _listed("such as, including, like"),
    "cause": _listed("because of, due to, owing to, thanks to"),
    "means": _listed("through, via"),
}
_CLAUSES = {"reason": _listed("because, to, so"), "time": _listed("when, after, once")}
_PASTS = {
    **{
        same: same
        for same in _listed("built, bought, brought, found, held, led, made, paid, sold, taught, won")
    },
    **{"written": "wrote", "given": "gave", "taken": "took", "driven": "drove", "chosen": "chose"},
    **{"drawn": "drew", "sung": "sang", "run": "ran", "begun": "began", "overthrown": "overthrew"},
}


@dataclass(frozen=True, kw_only=True)
class Markers:
    """Small words that the rules look for."""

    be: str = "be"
    have: str = "have"
    of: str = "of"
    by: str = "by"
    to: str = "to"
    the: str = "the"
    that: str = "that"
    naming: str = "as"  # "known as"
    origin: str = "from"
    past_ending: str = "ed"
    indefinite: tuple[str, ...] = _listed("a, an")
    plural_pronouns: tuple[str, ...] = _listed("they, we")
    passive: tuple[str, ...] = _listed("was, were, is, are, be, been")
    participial: tuple[str, ...] = _listed("having, being")  # auxiliaries that can't open a question
    trailing: tuple[str, ...] = _listed("including, with")  # after a comma, they open an afterthought
    idiom_prepositions: tuple[str, ...] = _listed("for, in")
    idiom_nouns: tuple[str, ...] = _listed("example, instance, addition, fact, turn, contrast")


@dataclass(frozen=True, kw_only=True)
class Grammar:
    # By role, the prepositions and the conjunctions that give it to what follows them.
    prepositions: dict[str, tuple[str, ...]] = field(default_factory=_PREPOSITIONS.copy)
    clauses: dict[str, tuple[str, ...]] = field(default_factory=_CLAUSES.copy)
    naming: tuple[str, ...] = _listed("call, name, know, term, dub, refer, rename, nickname, title, entitle")
    saying: tuple[str, ...] = _listed(
        "say, state, argue, claim, believe, suggest, show, find, conclude, announce, write, note, report, "
        "think, hold, propose, predict, assert, declare, discover, fear, feel, indicate, mean"
    )
    # Words that mean nothing without an earlier sentence, and nouns that say nothing.
    pointing: tuple[str, ...] = _listed(
        "this, that, these, those, such, other, another, some, many, most, several, each, all, both, any, its"
    )
    vague: tuple[str, ...] = _listed(
        "number, part, place, use, way, time, example, order, addition, case, fact, result, term, other, "
        "one, thing, variety, lot, role, end, year, day"
    )
    # Adverbs that tie a sentence to the one before, or that would read oddly in a question.
    linking: tuple[str, ...] = _listed(
        "also, however, then, thus, therefore, moreover, furthermore, instead, meanwhile, nevertheless, "
        "again, still, too, hence, indeed, so, later, subsequently, eventually, there, here, even, only"
    )
    kind_endings: tuple[str, ...] = _listed("al, ic, ary, ar, ive, ous")  # of adjectives that name a kind
    pasts: dict[str, str] = field(default_factory=_PASTS.copy)  # by participle, unless it is regular
    markers: Markers = added(Markers())

    def past_of(self, participle: str) -> str | None:
        return participle if participle.endswith(self.markers.past_ending) else self.pasts.get(participle)
