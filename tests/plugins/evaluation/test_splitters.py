import numpy as np
import pytest
from helpers import cohort, recipe, run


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
