import re

from hypothesis import given
from hypothesis import strategies as st

from icem_guard.reading.spans import MAX_CLAUSE_CHARACTERS, clause_spans, window_ranges

texts = st.text(alphabet="ab .,!\n。", max_size=500)


@given(texts, st.integers(8, 40))
def test_windows_are_bounded_and_leave_no_token_out(text, size):
    offsets = [found.span() for found in re.finditer(r"\w+|\S", text)]
    ranges = window_ranges(text, offsets, size)
    assert all(end - start <= size for start, end in ranges)
    assert {token for start, end in ranges for token in range(start, end)} == set(range(len(offsets)))


@given(texts)
def test_clauses_are_short_and_hold_every_letter_once(text):
    clauses = [text[start:end] for start, end in clause_spans(text)]
    assert max(map(len, clauses)) <= MAX_CLAUSE_CHARACTERS
    assert re.findall(r"\w", "".join(clauses)) == re.findall(r"\w", text)


def test_clauses_end_where_a_reader_would_pause():
    text = "Great fish and chips...rude staff, but it cost 3.50 and we were happy!"
    clauses = [text[start:end] for start, end in clause_spans(text)]
    assert clauses == ["Great fish and chips", "rude staff", "it cost 3.50", "we were happy"]


def test_a_clause_does_not_end_inside_a_phrase():
    text = "We waited a while for our table even though we had booked, and it is not yet clean though"
    clauses = [text[start:end] for start, end in clause_spans(text)]
    assert clauses == [
        "We waited a while for our table",
        "even though we had booked",
        "it is not yet clean though",
    ]
