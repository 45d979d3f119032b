import dataclasses
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests import toy_annotators as toys
from uqg_ray.corpus.annotators import AnnotatorSettings, Link, Span, fetch_annotator, load_annotator
from uqg_ray.corpus.annotators.chunks import noun_phrases
from uqg_ray.corpus.annotators.relations import from_universal
from uqg_ray.corpus.sentences import Splitter
from uqg_ray.errors import UserError
from uqg_ray.hub import model_version

KINDS = ["huggingface", "spacy", "stanza"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {kind: getattr(toys, f"build_{kind}")(tmp_path_factory.mktemp(kind)) for kind in KINDS}


@pytest.fixture(scope="module", params=[*KINDS, *(f"{kind} parse" for kind in KINDS)])
def annotator(request, models):
    kind, _, parse = request.param.partition(" ")
    return load_annotator(dataclasses.replace(models[kind], parse=bool(parse)), "fp32")


@pytest.fixture(scope="module")
def huggingface(models):
    return load_annotator(models["huggingface"])


def labelled(text, spans):
    return [(text[start:end], label) for start, end, label in spans]


def true_entities(text):
    kinds = (
        rf"(?P<PERSON>(?:{'|'.join(toys.FIRST_NAMES)}) \w+)|(?P<GPE>{'|'.join(toys.PLACES)})|(?P<DATE>\d+)"
    )
    return [Span(*match.span(), match.lastgroup) for match in re.finditer(kinds, text)]


def true_links(text):
    links = []
    for sentence in re.findall(r"[^.]+\.", text):
        words, first = re.findall(r"\w+|\.", sentence), len(links)
        links += [
            Link(toys.LEMMAS.get(word, word.lower()), relation, first + head - 1 if head else -1)
            for word, (relation, head) in zip(words, toys.universal_tree(words), strict=True)
        ]
    return from_universal(links, [toys.TAG_OF[word] for word in re.findall(r"\w+|\.", text)])


def test_contract(annotator):
    """Exact offsets and OntoNotes labels, whatever the text's length and its neighbours in the batch."""
    texts = ["", *toys.toy_paragraphs(20), " ".join(toys.toy_paragraphs(30, seed=1)), " "]
    annotations = annotator.annotate(texts)
    for text, found in zip(texts, annotations, strict=True):
        places_alike = [e._replace(label="GPE") if e.label == "LOC" else e for e in found.entities]
        assert places_alike == true_entities(text)
        assert [span[:2] for span in found.sentences] == [m.span() for m in re.finditer(r"\w[^.]*\.", text)]
        if annotator.adapter.settings.kind == "huggingface":
            assert found.tags == found.phrases == []
        else:
            assert labelled(text, found.tags) == [(w, toys.TAG_OF[w]) for w in re.findall(r"\w+|\.", text)]
            assert found.phrases == noun_phrases(found.tags)
        has_parser = annotator.adapter.settings.kind == "stanza"  # the toy spaCy pipeline has none
        assert found.links == (true_links(text) if has_parser and annotator.adapter.settings.parse else [])
    assert annotations[:4] == [annotator.annotate([text])[0] for text in texts[:4]]
    assert annotator.annotate([]) == []


def test_offsets_count_code_points(annotator):
    text = "🚀 The old mill was restored by Ada Voss.\r\n\r\nZoë Brandt moved to Oslo in 1907."
    [found] = annotator.annotate([text])
    assert Span(44, 54, "PERSON") in found.entities


@pytest.mark.parametrize("kind", KINDS)
def test_the_version_follows_the_model_and_not_its_place(kind, models, tmp_path):
    copy = dataclasses.replace(
        models[kind], model=str(shutil.copytree(models[kind].model, tmp_path / "copy"))
    )
    assert fetch_annotator(copy) == fetch_annotator(models[kind])
    changed = Path(
        copy.model, {"huggingface": "config.json", "spacy": "meta.json", "stanza": "resources.json"}[kind]
    )
    changed.write_text(changed.read_text().replace('"md5": "', '"md5": "0') + "\n")
    model_version.cache_clear()
    assert fetch_annotator(copy) != fetch_annotator(models[kind])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["", "missing"])
def test_a_folder_with_no_model_gets_one_line(kind, name, tmp_path):
    with pytest.raises(UserError, match=rf"^[^\n]*{re.escape(str(tmp_path))}[^\n]*\Z"):
        fetch_annotator(AnnotatorSettings(kind=kind, model=str(tmp_path / name)))


def test_what_is_not_installed_names_its_command(monkeypatch):
    with pytest.raises(UserError, match="python -m spacy download xx_absent"):
        fetch_annotator(AnnotatorSettings(kind="spacy", model="xx_absent"))
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(UserError, match=r"uqg-ray\[spacy\]"):
        fetch_annotator(AnnotatorSettings(kind="spacy"))


def test_a_model_for_another_task_is_refused(encoder):
    with pytest.raises(UserError, match="not a token classification model"):
        fetch_annotator(AnnotatorSettings(model=encoder()))


def test_stanza_downloads_only_what_is_missing(models, tmp_path, monkeypatch):
    from stanza.resources import common

    source, requested = Path(models["stanza"].model), []

    def request_file(url, path, *args, **kwargs):
        if Path(path).exists():  # as Stanza's own does, once it has compared checksums
            return
        requested.append(Path(path).relative_to(tmp_path))
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / requested[-1], path)

    monkeypatch.setattr(common, "DEFAULT_MODEL_DIR", str(tmp_path))
    monkeypatch.setattr(common, "request_file", request_file)
    monkeypatch.setattr(common, "expand_model_url", lambda *args: "{filename}")
    settings = AnnotatorSettings(kind="stanza")
    assert fetch_annotator(settings) == fetch_annotator(models["stanza"])
    assert len(requested) == 5
    load_annotator(settings)
    assert len(requested) == 5
    load_annotator(dataclasses.replace(settings, parse=True))
    assert {path.parent.name for path in requested[5:]} == {"lemma", "depparse"}

    (tmp_path / "en/ner/toy.pt").unlink()
    source = tmp_path / "unreachable"
    with pytest.raises(UserError, match="Stanza could not supply default"):
        fetch_annotator(settings)


def test_stanza_needs_its_parser_only_for_a_parse(models, tmp_path):
    folder = shutil.copytree(models["stanza"].model, tmp_path / "copy")
    plain = AnnotatorSettings(kind="stanza", model=str(folder))
    parsing, version = dataclasses.replace(plain, parse=True), fetch_annotator(plain)
    assert fetch_annotator(parsing) != version
    for kind in ("lemma", "depparse"):
        shutil.rmtree(folder / "en" / kind)
    assert fetch_annotator(plain) == version
    assert set(load_annotator(plain).adapter.pipeline.processors) == {"tokenize", "pos", "ner"}
    with pytest.raises(UserError, match=r"lacks .*lemma, depparse"):
        fetch_annotator(parsing)


def test_stanza_words_without_offsets_leave_links_in_line_with_tags(models):
    from stanza import Document

    def word(id, text, tag, relation, head, start=None):
        offsets = {} if start is None else {"start_char": start, "end_char": start + len(text)}
        return {"id": id, "text": text, "xpos": tag, "deprel": relation, "head": head, **offsets}

    text = "Ada went t'mill. Bo left"
    first = [
        word(1, "Ada", "NNP", "nsubj", 2, 0),
        word(2, "went", "VBD", "root", 0, 4),
        {"id": (3, 4), "text": "t'", "start_char": 9, "end_char": 11},
        word(3, "to", "IN", "case", 5),
        word(4, "the", "DT", "det", 5),
        word(5, "mill", "NN", "obl", 2, 11),
        word(6, ".", ".", "punct", 2, 15),
    ]
    second = [word(1, "Bo", "NNP", "nsubj", 2, 17), word(2, "left", "VBD", "root", 0, 20)]
    adapter = load_annotator(dataclasses.replace(models["stanza"], parse=True)).adapter
    adapter.pipeline = SimpleNamespace(bulk_process=lambda _: [Document([first, second], text=text)])
    [found] = adapter.annotate([text])
    assert [word for word, _ in labelled(text, found.tags)] == ["Ada", "went", "mill", ".", "Bo", "left"]
    assert found.links == [
        ("ada", "nsubj", 1),
        ("went", "ROOT", -1),
        ("mill", "pobj", 1),
        (".", "punct", 1),
        ("bo", "nsubj", 5),
        ("left", "ROOT", -1),
    ]


def test_spacy_links_skip_white_space(models):
    from spacy.tokens import Doc

    adapter = load_annotator(dataclasses.replace(models["spacy"], parse=True)).adapter
    document = Doc(
        adapter.pipeline.vocab,
        words=["Ada", " ", "Left"],
        spaces=[True, False, False],
        tags=["NNP", "_SP", "VBD"],
        pos=["PROPN", "SPACE", "VERB"],
        lemmas=["", " ", "Leave"],
        deps=["nsubj", "dep", "ROOT"],
        heads=[2, 0, 2],
    )
    adapter.pipeline = SimpleNamespace(pipe=lambda *_, **__: [document])
    [found] = adapter.annotate([document.text])
    assert labelled(document.text, found.tags) == [("Ada", "NNP"), ("Left", "VBD")]
    assert found.links == [("ada", "nsubj", 1), ("leave", "ROOT", -1)]


def test_special_tokens_are_read_as_text(huggingface):
    text = "[SEP] Ada Voss moved to [MASK] Oslo."
    assert (
        huggingface.adapter.tokenizer(text).input_ids.count(huggingface.adapter.tokenizer.sep_token_id) == 1
    )
    assert labelled(text, huggingface.annotate([text])[0].entities) == [
        ("Ada Voss", "PERSON"),
        ("Oslo", "LOC"),
    ]


@pytest.mark.parametrize(
    ("label", "examples"),
    [
        (
            "DATE",
            ["4 May 1988", "May 4, 1988", "May 1988", "1914–18", "1988 to 1992", "between 1901 and 1910"],
        ),
        ("DATE", ["the early 1970s", "the nineteenth century", "44 BC", "three years", "2020-05-04"]),
        ("TIME", ["9:30 a.m.", "two hours"]),
        ("MONEY", ["$1.3 million", "£400", "6,000 crowns"]),
        ("PERCENT", ["12.5%", "about 40 per cent"]),
        ("QUANTITY", ["93 metres", "1900 km", "−4 °C", "12 square miles", "80 km/h"]),
        ("CARDINAL", ["1,900", "twenty-five", "more than 3 million", "12345"]),
    ],
)
def test_patterns_find_whole_dates_and_amounts(huggingface, label, examples):
    texts = [f"The mill was {example}, the A4 was new." for example in examples]
    found = [labelled(text, a.entities) for text, a in zip(texts, huggingface.annotate(texts), strict=True)]
    assert found == [[(example, label)] for example in examples]


def test_noun_phrases_come_from_tags():
    tags = ["DT", "VBN", "JJ", "NN", "VBD", "NNP", "POS", "RB", "HYPH", "VBN", "NNS", "IN", "PRP"]
    assert noun_phrases([Span(i, i + 1, tag) for i, tag in enumerate(tags)]) == [(0, 4, "NP"), (5, 11, "NP")]


@pytest.mark.parametrize(
    "bad", [{"kind": "nltk"}, {"batch_size": 0}, {"min_confidence": 2}, {"patterns": {"X": "("}}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValueError):
        AnnotatorSettings(**bad)


def test_no_model_library_is_imported_until_needed():
    code = "import sys, uqg_ray.strategies.copy_type; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=Path(__file__).parents[2])
    assert {"torch", "transformers", "stanza", "spacy"}.isdisjoint(loaded.split())


def test_a_parse_is_refused_for_a_language_whose_questions_it_would_garble(models, tmp_path):
    folder = shutil.copytree(models["spacy"].model, tmp_path / "copy")
    (folder / "meta.json").write_text('{"lang": "es"}')
    spanish = AnnotatorSettings(kind="spacy", model=str(folder))
    assert fetch_annotator(spanish)
    for settings in (spanish, AnnotatorSettings(kind="stanza", language="es")):
        with pytest.raises(UserError, match=r"is for 'es'; set annotator\.parse=false"):
            fetch_annotator(dataclasses.replace(settings, parse=True))


def test_an_annotator_without_sentences_of_its_own_follows_the_splitter(models):
    text, splitter = "La Sra. Voss vino. ¿Cuándo?", Splitter(abbreviations="Sra", opening_marks="¿")
    [found] = load_annotator(models["huggingface"], "fp32", splitter).annotate([text])
    assert [words for words, _ in labelled(text, found.sentences)] == ["La Sra. Voss vino.", "¿Cuándo?"]
