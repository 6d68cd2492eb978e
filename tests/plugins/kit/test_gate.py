import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diabfw import FlowStep
from diabfw_kit.gate.cells import divided
from diabfw_kit.gate.counts import exclusions, without_small_counts
from diabfw_kit.gate.people import People

COUNTS = st.lists(
    st.tuples(*[st.sampled_from([0, 1, 2, 4, 5, 6, 30, 200])] * 2), min_size=2, max_size=7
)


@settings(max_examples=300)
@given(COUNTS)
def test_no_small_count_is_shown_or_follows_from_the_totals(counts):
    """The last pair is of the rows with no answer."""
    counts = np.array(counts) + np.array([[10, 10]] + [[0, 0]] * (len(counts) - 1))
    cell = np.repeat(np.arange(counts.size), counts.ravel())
    codes, outcome = cell // 2, cell % 2
    labels = [f"answer{n}" for n in range(len(counts) - 1)]
    found = divided(labels, codes, outcome, People(np.arange(len(codes)), outcome), 50, None)
    pooled = np.array([counts[list(each.codes)].sum(axis=0) for each in found.cells])
    hidden = np.array([each.is_hidden for each in found.cells])
    assert pooled.sum() == counts.sum()
    assert pooled.sum(axis=1).min() >= 5
    assert (pooled[~hidden] >= 5).all()
    assert not hidden.any() or (hidden.sum() > 1 and pooled[hidden].sum(axis=0).min() >= 5)
    shown = " ".join(each.label for each in found.cells)
    assert not [
        label
        for label, pair in zip(labels, counts, strict=False)
        if pair.sum() < 5 and label in shown
    ]
    assert hidden.any() == (pooled < 5).any()


@given(st.lists(st.sampled_from([0, 1, 3, 4, 5, 40]), max_size=6))
def test_no_two_counts_of_the_flow_differ_by_a_few(gone):
    rows = 1000 - np.cumsum([0, *gone])
    steps = exclusions([FlowStep(str(n), int(left)) for n, left in enumerate(rows)])
    assert [label for step in steps for label in step.labels] == [
        str(n + 1) for n in range(len(gone))
    ]
    assert sum(step.gone for step in steps) == sum(gone)
    if sum(gone) >= 5:
        shown = [1000, *(step.left for step in steps)]
        assert not [a - b for a, b in itertools.combinations(shown, 2) if 0 < a - b < 5]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("2 rows repeat another.", "[withheld] rows repeat another."),
        (
            "Blank for 30 of 100 cases, and 2 of 1,400 other rows.",
            "Blank for [withheld] cases, and [withheld] other rows.",
        ),
        ("It has a value in 498 of 500 rows.", "It has a value in [withheld] rows."),
        ("The mean of 3 of 5 folds; 1,204 rows, and 0.2 values.", None),
    ],
)
def test_a_message_with_one_small_count_loses_them_all(message, shown):
    assert without_small_counts(message) == (shown or message)


def test_groups_are_patients_unless_they_are_places():
    outcome, first = np.arange(600) % 2, np.arange(600) < 12
    assert People(np.arange(600) // 6, outcome).count(first) == 2
    assert People(np.arange(600) // 50, outcome).count(first) == 12
    assert People(np.arange(600) // 50, np.arange(600) // 50 % 2).count(first) == 1
