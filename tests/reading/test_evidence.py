import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from icem_guard.reading.evidence import evidence_pieces, find_evidence


@given(st.text(min_size=1), st.data())
def test_highlighting_keeps_the_text_and_marks_exactly_the_evidence(text, data):
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    evidence = data.draw(st.dictionaries(st.sampled_from("abcd"), edges))
    pieces = evidence_pieces(text, list(evidence.items()))
    assert "".join(piece for piece, _, _ in pieces) == text
    marks = [bool(marked) for piece, marked, _ in pieces for _ in piece]
    assert marks == [any(start <= at < end for start, end in evidence.values()) for at in range(len(text))]
    assert sorted(name for *_, names in pieces for name in names) == sorted(evidence)


def test_overlapping_evidence_keeps_every_character_once():
    assert evidence_pieces("abcdef", [("x", (1, 4)), ("y", (3, 5))]) == [
        ("a", [], []),
        ("bc", ["x"], []),
        ("d", ["x", "y"], ["x"]),
        ("e", ["y"], ["y"]),
        ("f", [], []),
    ]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", "c a"]), min_size=1, max_size=6).map(", ".join)))
def test_texts_are_searched_together_in_few_rounds_and_each_as_it_would_be_alone(texts):
    calls = []

    def score(passages):
        calls.append(passages)
        return np.array([["a" in passage, "b" in passage] for passage in passages], dtype=float)

    lines = np.array([[0.5 if letter in text else 1 for letter in "ab"] for text in texts]).reshape(-1, 2)
    together = find_evidence(texts, lines, score)
    assert len(calls) <= 5
    assert together == [find_evidence([text], lines[[at]], score)[0] for at, text in enumerate(texts)]
    for text, spans in zip(texts, together, strict=True):
        shown = ["ab"[column] for column, [span] in spans.items() if "ab"[column] in text[slice(*span)]]
        assert shown == [letter for letter in "ab" if letter in text]
