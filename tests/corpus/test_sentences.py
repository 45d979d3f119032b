import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uqg_ray.corpus.sentences import Splitter


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. R. Voss met Mr. Ito.", "They talked."],
        ["She joined the U.S. Navy on Jan. 5.", "1980 was her last year."],
        ["He fought in World War I.", "The war ended."],
        ["The wall is 3.5 m.", "It leans."],
        ['"Why?" she asked.', '"It is late."', "(Nobody knew.)", "Émile left!"],
        ["Some towns, e.g. Oslo, grew c. 1900.", "See No. 4."],
        ["It belonged to Norvik Inc.", "Workers left."],
        [f"Depot {n} opened in {1900 + n}." for n in range(1, 81)],
        ["no full stop " * 1000 + "at all"],
        [],
    ],
)
def test_sentences_are_found(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in Splitter().split(text)] == sentences


def test_a_blank_line_ends_a_sentence_and_a_line_break_does_not():
    assert Splitter().split(" History\r\n\r\nIt was\r\nOslo. ") == [(1, 8), (12, 25)]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.sampled_from('aA1 .!?"()\n。é🚀')))
def test_sentences_hold_all_of_the_text_once(text):
    pieces = [text[start:end] for start, end in Splitter().split(text)]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
