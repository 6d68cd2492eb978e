import numpy as np
import pytest
from helpers import cohort, recipe, run
from hypothesis import given
from hypothesis import strategies as st

from diabfw import deal
from diabfw_kit.rows import join_groups, patterns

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


def test_repeated_holdouts_have_their_share_and_differ():
    table = cohort(500, prevalence=0.2)
    made = run(
        recipe(evaluation={"use": "holdout", "test_size": 0.3, "repeats": 3}), table
    ).predictions
    assert made.groupby("repeat").size().tolist() == [150] * 3
    assert made.groupby("repeat").outcome.mean().to_numpy() == pytest.approx(
        table.y.mean(), abs=0.005
    )
    assert made.row.nunique() > 250


def test_by_column_follows_the_column():
    table = cohort(90).assign(site=np.tile(["north", "East", "east "], 30))
    made = run(recipe(evaluation={"use": "by_column", "column": "Site"}), table).predictions
    assert made.set_index("row").fold.sort_index().tolist() == [1, 0, 0] * 30


def test_a_literal_seed_gives_scikit_learns_split():
    from sklearn.model_selection import train_test_split

    finished = run(
        "ddlnn",
        as_published=True,
        overrides={
            "models": {"lr": {"use": "logistic", "features": ["raw"]}},
            "ensembles": {},
            "primary": "raw/lr",
        },
    )
    assert set(finished.predictions.row) == set(
        train_test_split(range(768), test_size=0.1, random_state=0)[1]
    )
