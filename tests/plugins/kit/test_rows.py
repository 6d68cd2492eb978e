import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from diabfw_kit.rows import join_groups, patterns


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), min_size=1, max_size=25))
def test_joined_groups_are_the_connected_ones(pairs):
    first, second = np.array(pairs).T
    linked = (first[:, None] == first) | (second[:, None] == second)
    joined = join_groups(first, second)
    assert ((joined[:, None] == joined) == (np.linalg.matrix_power(linked, 32) > 0)).all()


@given(st.lists(st.tuples(*[st.sampled_from([0.0, -0.0, 1.0, 2.5, np.nan])] * 3), min_size=1))
def test_patterns_are_equal_exactly_for_equal_rows(rows):
    found, filled = patterns(np.array(rows)), np.nan_to_num(np.array(rows), nan=9)
    assert ((found[:, None] == found) == (filled[:, None] == filled).all(axis=2)).all()
