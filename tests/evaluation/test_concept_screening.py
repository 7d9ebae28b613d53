import numpy as np
import pytest

from icem_guard.evaluation.concept_screening import usefulness


def test_useless_and_duplicate_concepts_are_flagged():
    truths = np.array([[1, 1, 0, 1], [1, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]], dtype=bool)
    findings = usefulness(["telling", "twin", "never", "noise"], truths, ["a", "a", "b", "b"])
    assert (findings[0].frequency, findings[0].information) == (0.5, pytest.approx(1))
    flags = [None, "duplicate of telling", "useless: never true", "useless: says little about the label"]
    assert [finding.flag for finding in findings] == flags
