import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uqg_ray.datasets.spans import NoSpan, find_span, mrqa_span

TWICE = "Paris Hilton flew to Paris in 2004."


@pytest.mark.parametrize(
    ("context", "answer", "start", "text", "right_start", "repaired"),
    [
        ("  Mara Voss led the survey.", "Mara Voss", 3, "Mara Voss", 2, True),
        ("Valve A is shut.\r\nValve B opens at 40 bar.", "40 bar", 35, "40 bar", 35, False),
        ("Valve A is shut.\r\nValve B opens at 40 bar.", "40 bar", 34, "40 bar", 35, True),
        ("🚀 Launch is on 4 May.", "4 May", 16, "4 May", 15, True),
        ("🚀🚀🚀 4 May, not 4 May.", "4 May", 18, "4 May", 15, True),
        ("Zoë, Zoë and Zoë met Bo, then Bo.", "Bo", 33, "Bo", 30, True),
        ("where  is the mass and  is the speed of Vega.", "Vega", 40, "Vega", 40, False),
        ("where  is the mass and  is the speed of Vega.", "Vega", 38, "Vega", 40, True),
        (TWICE, "Paris", 21, "Paris", 21, False),
        (TWICE, "Paris", 22, "Paris", 21, True),
        (TWICE, " 2004 ", None, "2004", 30, True),
        ("The party sold art.", "art", None, "art", 15, True),
        ("Mara  Voss led it.", "mara voss", None, "Mara  Voss", 0, True),
        ("Ask Zoë Brandt.", "Zoe\u0308", None, "Zoë", 4, True),
        ("首都是东京。", "东京", None, "东京", 3, True),
        ("Ask Bo", "Bo", -2, "Bo", 4, True),
    ],
)
def test_a_certain_place_is_found(context, answer, start, text, right_start, repaired):
    span = find_span(context, answer, start)
    assert (span.text, span.start, span.repair.startswith("repaired")) == (text, right_start, repaired)


@pytest.mark.parametrize(
    ("answer", "start", "reason"),
    [
        ("Paris", None, "more than once"),
        ("Paris", 15, "more than once"),
        ("Rome", 21, "not in its context"),
        ("200", None, "not in its context"),
        ("2004-05-04", None, "made it a date"),
    ],
)
def test_an_uncertain_place_is_refused(answer, start, reason):
    with pytest.raises(NoSpan, match=reason):
        find_span(TWICE, answer, start)


def test_an_mrqa_span_is_trusted_only_if_it_says_the_answer():
    context = "The X-ray unit is in Oslo."
    assert mrqa_span(context, "X- ray", 4, 8) == ("X-ray", 4, "")
    assert mrqa_span(context, "X-ray", 4, 9)[:2] == ("X-ray", 4)  # an exclusive end
    assert mrqa_span(context, "Oslo", 4, 8) == ("Oslo", 21, "repaired a wrong offset")


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.text("aAß İ.\r\n🚀", max_size=20), st.text("aAß İ.🚀", max_size=3), st.none() | st.integers(-3, 25))
def test_whatever_is_found_is_in_place(context, answer, start):
    try:
        span = find_span(context, answer + "a", start)
    except NoSpan:
        assert start is None or start < 0 or not context.startswith(answer + "a", start)
    else:
        assert span.text and context[span.start : span.start + len(span.text)] == span.text
