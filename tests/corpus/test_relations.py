import random

import pytest

from tests.parses import all_questions, parsed
from uqg_ray.corpus.annotators import Link
from uqg_ray.corpus.annotators.relations import from_universal

ADA, UD_ADA = "[nsubj compound=Ada Voss]", "[nsubj Ada flat=Voss]"

# The same sentence in Universal Dependencies and in spaCy's scheme.
PAIRS = {
    "objects and prepositions": (
        f"{UD_ADA} gave [iobj Bo flat=Ito] [obj a map [nmod case=of Oslo]] [obl case=in 1907] .",
        f"{ADA} gave [dative compound=Bo Ito] [dobj a map [prep of pobj=Oslo]] [prep in pobj=1907] .",
    ),
    "agent": (
        "[nsubj:pass The mill] aux:pass=was built/VBN [obl:agent case=by Ada flat=Voss] .",
        "[nsubjpass The mill] auxpass=was built/VBN [agent by [pobj compound=Ada Voss]] .",
    ),
    "agent without its subtype": (
        "[nsubj:pass The mill] aux:pass=was sold/VBN [obl case=by Norvik] [obl case=by 1950] .",
        "[nsubjpass The mill] auxpass=was sold/VBN [agent by pobj=Norvik] [prep by pobj=1950] .",
    ),
    "copula and noun": (
        f"[obl case=In 1907 ,] {UD_ADA} cop=was the owner [nmod case=of Norvik] .",
        f"[prep In pobj=1907] , {ADA} was [attr the owner [prep of pobj=Norvik]] .",
    ),
    "copula and adjective": (
        "[nsubj The amod=old wheel] cop=was advmod=also advmod=very rusty .",
        "[nsubj The amod=old wheel] was advmod=also [acomp advmod=very rusty] .",
    ),
    "copula and an adjective's preposition": (
        "nsubj=Oslo cop=is advmod=not famous [obl case=for glass] .",
        "nsubj=Oslo is neg=not [acomp famous [prep for pobj=glass]] .",
    ),
    "copula and preposition": (
        "[nsubj The amod=old mill] cop=is case=in Oslo .",
        "[nsubj The amod=old mill] is [prep in pobj=Oslo] .",
    ),
    "copula and clause": (
        "[nsubj:outer The plan] cop=was mark=to/TO build [obj a compound=stone mill] .",
        "[nsubj The plan] was [xcomp aux=to/TO build [dobj a compound=stone mill]] .",
    ),
    "copula and a second verb": (
        f"{UD_ADA} cop=was an engineer [conj cc=and built [obj a compound=stone mill]] .",
        f"{ADA} was [attr an engineer] cc=and [conj built [dobj a compound=stone mill]] .",
    ),
    "there": (
        "expl=There were [nsubj nummod=30 mills] [obl case=in Oslo] .",
        "expl=There were [attr nummod=30 mills] [prep in pobj=Oslo] .",
    ),
    "relative clause": (
        "[nsubj Ada flat=Voss [acl:relcl , nsubj=who built [obj the mill] ,]] moved [obl case=to Lima] .",
        "[nsubj compound=Ada Voss , [relcl nsubj=who built [dobj the mill]] ,] moved [prep to pobj=Lima] .",
    ),
    "apposition": (
        "[nsubj The owner [nmod case=of Norvik] [appos , Ada flat=Voss ,]] built [obj a mill] .",
        "[nsubj The owner [prep of pobj=Norvik] , [appos compound=Ada Voss] ,] built [dobj a mill] .",
    ),
    "owner, particle and bare time": (
        "nsubj=It gave compound:prt=up [obj [nmod:poss Bo flat=Ito case='s] mill] [obl:unmarked today] .",
        "nsubj=It gave prt=up [dobj [poss compound=Bo Ito case='s] mill] [npadvmod today] .",
    ),
    "negation and an older name for bare time": (
        "nsubj=Norvik aux=did advmod=not sell [obj the amod=old mill] [obl:tmod that/DT year] .",
        "nsubj=Norvik aux=did neg=not sell [dobj the amod=old mill] [npadvmod that/DT year] .",
    ),
    "infinitive": (
        f"{UD_ADA} built [obj a mill] [advcl mark=to/TO grind obj=corn] .",
        f"{ADA} built [dobj a mill] [advcl aux=to/TO grind dobj=corn] .",
    ),
    "by doing": (
        f"{UD_ADA} raised obj=money [advcl mark=by selling [obj the farm]] .",
        f"{ADA} raised dobj=money [prep by [pcomp selling [dobj the farm]]] .",
    ),
    "while doing": (
        f"{UD_ADA} moved [obl case=to Lima] [advcl mark=while selling obj=corn] .",
        f"{ADA} moved [prep to pobj=Lima] [advcl mark=while selling dobj=corn] .",
    ),
    "such as": (
        "nsubj=Norvik sold [obj crops [nmod [case such fixed=as] barley]] .",
        "nsubj=Norvik sold [dobj crops [prep amod=such as pobj=barley]] .",
    ),
    "because of": (
        "[nsubj The mill] closed [obl [case because fixed=of] a flood] .",
        "[nsubj The mill] closed [prep because pcomp=of [pobj a flood]] .",
    ),
    "two prepositions": (
        "nsubj=Norvik raised obj=stone [obl case=from case=under the amod=old bridge] .",
        "nsubj=Norvik raised dobj=stone [prep from [prep under [pobj the amod=old bridge]]] .",
    ),
    "naming": (
        "[nsubj:pass The amod=old mill] aux:pass=was named/VBN xcomp=Vega .",
        "[nsubjpass The amod=old mill] auxpass=was named/VBN oprd=Vega .",
    ),
    "becoming": (
        f"{UD_ADA} became [xcomp an engineer] [obl case=in 1907] .",
        f"{ADA} became [attr an engineer] [prep in pobj=1907] .",
    ),
    "list": (
        f"{UD_ADA} visited [obj Oslo [conj , Lima] [conj cc=and Turin]] .",
        f"{ADA} visited [dobj Oslo , [conj Lima cc=and conj=Turin]] .",
    ),
    "list of prepositions": (
        f"{UD_ADA} worked [obl case=in Oslo [conj cc=and case=at Norvik]] .",
        f"{ADA} worked [prep in pobj=Oslo cc=and [conj at pobj=Norvik]] .",
    ),
    "title and number": (
        "[nsubj nmod:desc=Captain Ada flat=Voss] built [obj Vega flat=2] .",
        "[nsubj compound=Captain compound=Ada Voss] built [dobj Vega nummod=2] .",
    ),
}


@pytest.mark.parametrize(("universal", "ours"), PAIRS.values(), ids=PAIRS)
def test_both_schemes_give_the_same_links_and_questions(universal, ours):
    converted, expected = parsed(universal, universal=True), parsed(ours)
    assert converted == expected
    questions = all_questions(*converted, seeds=5)
    assert questions == all_questions(*expected, seeds=5)
    assert any(questions.values())


def test_a_stranded_preposition_heads_its_object():
    arcs = [("town", "root", -1), ("which", "obl", 3), ("she", "nsubj", 3), ("live", "acl:relcl", 0)]
    links = from_universal(
        [Link(*arc) for arc in [*arcs, ("in", "case", 1)]], ["NN", "WDT", "PRP", "VBD", "IN"]
    )
    assert [link[1:] for link in links] == [
        ("ROOT", -1),
        ("pobj", 4),
        ("nsubj", 3),
        ("relcl", 0),
        ("prep", 3),
    ]


def test_any_tree_stays_a_tree():
    relations = "case cop flat fixed conj cc mark punct obl nmod advcl acl xcomp aux nsubj expl advmod obj"
    lemmas, tags = (
        ["by", "such", "not", "mill"],
        ["NN", "NNP", "CD", "JJ", "VBG", "VBN", "IN", "TO", "POS", "EX", ","],
    )
    rng = random.Random(0)
    for _ in range(2000):
        order = rng.sample(range(size := rng.randint(1, 12)), size)
        heads = {at: rng.choice(order[:i]) if i else -1 for i, at in enumerate(order)}
        given = [Link(rng.choice(lemmas), rng.choice(relations.split()), heads[at]) for at in range(size)]
        links = from_universal(given, rng.choices(tags, k=size))
        assert [link.lemma for link in links] == [link.lemma for link in given]
        reached = [at for at, link in enumerate(links) if link.head == -1]
        assert len(reached) == 1
        for head in reached:
            reached += [at for at, link in enumerate(links) if link.head == head]
        assert len(reached) == size
