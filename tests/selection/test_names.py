import pytest

from phenoray.errors import InputError
from phenoray.selection.limits import Span
from phenoray.selection.names import split_cross

LINES = {"Tx430", "B73", "PHW52/PHM49", "PHW52", "PHM49/B73"}


@pytest.mark.parametrize("sign", [" x ", "x", " X ", " × ", "*", "/"])
def test_a_cross_is_split_where_both_sides_are_lines(sign):
    assert split_cross(f"Tx430{sign}PHW52/PHM49", LINES) == ("Tx430", "PHW52/PHM49")


@pytest.mark.parametrize(
    ("text", "message"),
    [("PHW52/PHM49/B73", "could be"), ("tx430 x B73", "'tx430'. Did you mean 'Tx430'")],
)
def test_a_doubtful_name_is_never_guessed(text, message):
    with pytest.raises(InputError, match=message):
        split_cross(text, LINES)


@pytest.mark.parametrize(
    ("typed", "words"),
    [("..10", "at most 10"), ("-2.5..", "at least -2.5"), ("60-70", "from 60 to 70")],
)
def test_a_span_may_be_open_and_reads_back(typed, words):
    span = Span.parse(typed)
    assert (str(span), Span.parse(span.typed())) == (words, span)
