from hypothesis import given
from hypothesis import strategies as st

from icem_guard.reading.evidence import evidence_pieces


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
