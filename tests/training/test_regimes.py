import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from icem_guard.training.regimes import cells_to_ask


def test_half_the_limit_calibrates_on_whole_rows_and_the_rest_fills_only_gaps():
    known = np.array([[1, 1], [1, 0], [0, 1], [0, 0], [0, 0], [1, 1]], dtype=bool)
    cells = cells_to_ask(known, np.arange(6), limit=4)
    assert cells.astype(int).tolist() == [[1, 1], [1, 1], [1, 0], [1, 1], [0, 0], [0, 0]]


@given(
    st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=12), st.none() | st.integers(1, 14)
)
def test_a_gap_is_left_only_when_the_limit_is_spent(rows, limit):
    known = np.array(rows)
    cells = cells_to_ask(known, np.arange(len(known))[::-1], limit)
    asked = cells.any(axis=1).sum()
    assert asked <= (limit or len(known))
    assert (known | cells).all() or asked == limit
