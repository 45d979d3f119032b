import gzip
import subprocess
import sys
import textwrap
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.datasets.samples import write
from uqg_ray.corpus.contexts import BrokenFile, CorpusSettings, check_broken, contexts, read_contexts
from uqg_ray.corpus.sentences import Splitter
from uqg_ray.corpus.sources import find_sources
from uqg_ray.corpus.splitting import split_paragraph
from uqg_ray.datasets import limits
from uqg_ray.errors import UserError
from uqg_ray.identity import text_digest

ADA, BO = "Ada lives in Oslo.", "Bo lives in Lima."
PARAGRAPHS = [
    "The harbour of Norvik was dredged in 1904 by the engineer Mara Voss, who had come north from "
    "Tellin to survey the coast. Her crew of forty worked through two winters and a well-remembered "
    "storm. The town named a street after her.",
    ADA,
    "Zoë Brandt founded the Norvik Rope Works in 1988 on the site of the old fish-meal plant at Sund. "
    "It employs 212 people, and sells to shipyards in Lima, Oslo and Port Arden. Her son runs it now.",
]


def read(path, **options):
    dropped = Counter()
    (source,) = find_sources([str(path)])
    return list(read_contexts(source, CorpusSettings(**options), dropped)), dropped


def texts(path, **options):
    return [found.context for found in read(path, **options)[0]]


@pytest.mark.parametrize("width", [40, 60, 72, 80, 100, 1000])
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_wrapping_and_line_endings_make_no_difference(tmp_path, width, start, newline):
    text = "\n\n".join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS)
    assert texts(write(tmp_path / "a.txt", start + text.replace("\n", newline))) == PARAGRAPHS


@pytest.mark.parametrize("width", [72, 1000])
def test_paragraphs_need_no_blank_line_between_them(tmp_path, width):
    text = "\n".join(textwrap.fill(paragraph, width) for paragraph in ["The harbour", *PARAGRAPHS, BO])
    assert texts(write(tmp_path / "a.txt", text)) == [*PARAGRAPHS, BO]


def test_short_lines(tmp_path):
    text = f"{ADA}\n{BO}\nCy moved to\nRome in\n1950.\n\n- Di sails to Sund.\n- Ed rows to Arden.\n"
    expected = [ADA, BO, "Cy moved to Rome in 1950.", "Di sails to Sund.", "Ed rows to Arden."]
    assert texts(write(tmp_path / "a.txt", text)) == expected


def test_headings_are_not_contexts(tmp_path):
    found, dropped = read(
        write(tmp_path / "a.txt", f"History.\n\n== See also ==\n{ADA}\n\nThe years in Lima\n")
    )
    assert [item.context for item in found] == [ADA]
    assert dropped == {"paragraph too short": 1, "heading or fragment": 2}


def test_a_context_knows_its_place(tmp_path):
    found, _ = read(write(tmp_path / "a.txt", "\n\n".join(["Norvik", *PARAGRAPHS])), min_words=10)
    assert [(item.id, item.doc_id, item.title, item.position) for item in found] == [
        (text_digest(PARAGRAPHS[position]), "a.txt", "", position) for position in (0, 2)
    ]


def test_a_long_paragraph_is_split_at_sentences(tmp_path):
    paragraph = " ".join(f"Depot {n} opened in {1900 + n}." for n in range(1, 81))
    pieces = texts(write(tmp_path / "a.txt", paragraph), max_words=150)
    assert " ".join(pieces) == paragraph
    assert [len(piece.split()) for piece in pieces] == [135, 135, 130]


def test_a_paragraph_with_no_full_stop_loses_nothing(tmp_path):
    endless = " ".join(f"word{n}" for n in range(3000))
    first, *middle, last = texts(write(tmp_path / "a.txt", f"{ADA}\n\n{endless}\n\n{BO}"))
    assert (first, " ".join(middle), last) == (ADA, endless, BO)


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(
    st.lists(st.sampled_from(["Bo", "sails", "1904.", "Dr.", "Why?", "🚀", "東。京", '"So."']), min_size=1),
    st.integers(1, 12),
)
def test_splitting_keeps_every_word_in_order_within_the_limit(words, limit):
    pieces = list(split_paragraph(" ".join(words), limit, Splitter()))
    assert " ".join(pieces) == " ".join(words)
    assert all(0 < len(piece.split()) <= limit for piece in pieces)


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 8), min_size=1, max_size=30), st.integers(10, 40))
def test_no_span_within_a_sentence_is_cut(lengths, limit):
    sentences = [f"Ship{n} {'far ' * length}sailed." for n, length in enumerate(lengths)]
    pieces = list(split_paragraph(" ".join(sentences), limit, Splitter()))
    assert all(any(sentence in piece for piece in pieces) for sentence in sentences)


def test_text_is_tidied_and_otherwise_left_alone(tmp_path):
    text = "Zoe\u0308  typed\u00a0[SEP], [MASK]\tand [HL] in\u00adto print() and {{ braces }}."
    assert texts(write(tmp_path / "a.txt", text)) == [
        "Zoë typed [SEP], [MASK] and [HL] into print() and {{ braces }}."
    ]


def test_a_paragraph_in_two_files_is_one_context(tmp_path):
    write(tmp_path / "a.txt", ADA)
    write(tmp_path / "b.md", f"{ADA}\n\n{BO}")
    dropped = Counter()
    assert list(contexts(tmp_path, dropped=dropped)) == [
        {"id": text_digest(ADA), "doc_id": "a.txt", "title": "", "context": ADA},
        {"id": text_digest(BO), "doc_id": "b.md", "title": "", "context": BO},
    ]
    assert dropped == {"duplicate": 1}


def test_one_broken_file_is_set_aside_and_many_stop_the_run(tmp_path, caplog):
    write(tmp_path / "a.txt", "Zoë lives in Oslo.", "cp1252")
    write(tmp_path / "b.txt", BO)
    assert [row["context"] for row in contexts([tmp_path])] == [BO]
    assert "set aside a.txt: it is not UTF-8 text" in caplog.text
    write(tmp_path / "c.json", "{")
    with pytest.raises(UserError, match=r"2 of 3 files cannot be read; the first is a\.txt"):
        list(contexts(tmp_path))
    check_broken([], 0)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    path = write(tmp_path / "a.txt", "Zoë lives in Oslo.", encoding)
    with pytest.raises(BrokenFile, match="--encoding"):
        read(path)
    assert texts(path, encoding=encoding) == ["Zoë lives in Oslo."]


def test_an_empty_corpus_says_what_was_left_out(tmp_path):
    with pytest.raises(UserError, match=r"empty.*paragraph too short: 1"):
        list(contexts(write(tmp_path / "a.txt", ADA), settings=CorpusSettings(min_words=40)))


@pytest.mark.parametrize("options", [{"min_words": 0}, {"min_words": 300}, {"encoding": "klingon"}])
def test_impossible_settings_are_refused(options):
    with pytest.raises(UserError):
        CorpusSettings(**options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("line.txt", "word " * 60_000),
        ("paragraph.txt", "word word\n" * 30_000),
        ("page.html", "<p>Word.</p>\n" * 30_000),
        ("record.json", '[{"text": "' + "word " * 60_000),
        ("wiki_00", '<doc id="1">\n' + "Some words.\n" * 30_000),
        ("dump.xml", "<mediawiki><page>" + "word " * 60_000),
    ],
    ids=lambda value: value[:15],
)
def test_a_document_past_the_size_limit_is_refused(tmp_path, monkeypatch, name, text):
    monkeypatch.setattr(limits, "MAX_DOCUMENT", 200_000)
    with pytest.raises(BrokenFile, match="longer than the limit of 200,000"):
        read(write(tmp_path / name, text))


def test_a_file_that_expands_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress((b" " * 999 + b"\n") * 12_000))
    with pytest.raises(BrokenFile, match="expands to more than"):
        read(tmp_path / "a.txt.gz")


@pytest.mark.parametrize(
    ("head", "item", "tail"),
    [
        ("", "{}\n", ""),
        ("", '<doc id="1" title="T">\n{}\n</doc>\n', ""),
        ("[", '{{"text": "{}"}},', '"The end has come."]'),
        ("<mediawiki>", "<page><revision><text>{}</text></revision></page>", "</mediawiki>"),
    ],
)
def test_memory_is_flat_in_the_size_of_a_file(tmp_path, head, item, tail):
    def peak(count):
        (source,) = find_sources(
            [write(tmp_path / "corpus", head + item.format(PARAGRAPHS[0]) * count + tail)]
        )
        tracemalloc.start()
        assert sum(1 for _ in read_contexts(source, CorpusSettings(), Counter())) >= count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(1)  # imports the parser
    assert peak(8000) < peak(4000) + 200_000


def test_reading_text_imports_no_heavy_library(tmp_path):
    script = "import sys, uqg_ray.corpus.contexts as c; list(c.contexts(sys.argv[1])); print(*sys.modules)"
    command = [sys.executable, "-c", script, write(tmp_path / "a.txt", ADA)]
    modules = subprocess.check_output(command, text=True, cwd=Path(__file__).parents[2]).split()
    assert {"ray", "torch", "transformers", "pandas", "pypdf", "docx", "mwparserfromhell"}.isdisjoint(modules)
