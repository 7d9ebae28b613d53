from icem_guard import ICEMError
from icem_guard.logic.texts import each_checked


def test_an_unsound_text_costs_only_its_own_row():
    runs = []
    first, empty, last = each_checked(
        lambda texts: runs.append(texts) or map(str.upper, texts), ["a", " ", "b"]
    )
    assert (first, last, runs) == ("A", "B", [["a", "b"]])
    assert isinstance(empty, ICEMError)
