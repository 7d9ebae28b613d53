import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from icem_guard.reading.evidence import evidence_pieces, find_evidence, find_evidence_in_each


@given(st.text(min_size=1), st.data())
def test_highlighting_keeps_the_text_and_marks_exactly_the_evidence(text, data):
    edges = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    evidence = data.draw(st.dictionaries(st.sampled_from("abcd"), edges))
    pieces = evidence_pieces(text, evidence)
    assert "".join(piece for piece, _, _ in pieces) == text
    marks = [bool(marked) for piece, marked, _ in pieces for _ in piece]
    assert marks == [any(start <= at < end for start, end in evidence.values()) for at in range(len(text))]
    assert sorted(name for *_, names in pieces for name in names) == sorted(evidence)


def test_overlapping_evidence_keeps_every_character_once():
    assert evidence_pieces("abcdef", {"x": (1, 4), "y": (3, 5)}) == [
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

    true = [{name: column for column, name in enumerate("ab") if name in text} for text in texts]
    together = find_evidence_in_each(texts, true, score)
    assert len(calls) <= 5
    assert together == [find_evidence(*each, score) for each in zip(texts, true, strict=True)]
    for text, concepts, spans in zip(texts, true, together, strict=True):
        assert [name for name, (start, end) in spans.items() if name in text[start:end]] == list(concepts)
