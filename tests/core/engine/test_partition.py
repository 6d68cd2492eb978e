import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from diabfw import deal

seeds = st.integers(0, 2**31)


@given(st.integers(20, 400), st.floats(0.05, 0.9), st.integers(2, 10), seeds)
def test_folds_of_single_rows_differ_by_at_most_one_of_each_class(rows, prevalence, folds, seed):
    outcome = (np.random.default_rng(seed).random(rows) < prevalence).astype(int)
    parts = deal(outcome, np.arange(rows), [1] * folds, seed)
    for among in (outcome == 0, outcome == 1, outcome >= 0):
        assert np.ptp(np.bincount(parts[among], minlength=folds)) <= 1


@given(st.integers(30, 200), st.integers(2, 6), seeds)
def test_a_group_is_never_divided_and_folds_stay_even(patients, folds, seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(random.permutation(patients) - 7, random.integers(1, 6, patients))
    outcome = (random.random(len(groups)) < 0.3).astype(int)
    parts = deal(outcome, groups, [1] * folds, seed)
    assert len(set(zip(groups, parts, strict=True))) == patients
    assert np.ptp(np.bincount(parts, outcome, folds)) <= 5
