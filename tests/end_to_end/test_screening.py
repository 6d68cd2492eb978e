import numpy as np
import pytest
from helpers import cohort, fit, run, sample, samples, value
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

import diabfw


def test_it_runs_offline_on_the_bundled_table_and_meets_its_sensitivity():
    finished = run("screening")
    slope = finished.results["models"]["screening"]["metrics"]["calibration_slope"]
    assert (finished.results["data"]["rows"], finished.results["data"]["cases"]) == (5014, 994)
    assert value(finished) > 0.8
    assert value(finished, "sensitivity") == pytest.approx(0.8, abs=0.02)
    assert slope["low"] < 1 < slope["high"]


def test_it_finds_curves_and_interactions_that_a_line_cannot():
    table = cohort(1500, signal=0)
    truth = 1 / (1 + np.exp(1 - table.x0**2 - 2 * table.x1 * table.x2))
    table["y"] = (np.random.default_rng(1).random(1500) < truth).astype(int)
    assert value(run("screening", table, target="y")) > roc_auc_score(table.y, truth) - 0.025


def test_normal_scores_are_those_of_the_ranks():
    skewed = np.random.default_rng(0).lognormal(size=(5000, 1))
    train = sample(skewed, np.arange(5000) % 2)
    ours = fit("preprocessor", "normal_scores", train).transform(train.features).values[:, 0]
    np.testing.assert_allclose(
        ours, norm.ppf((rankdata(skewed) - 0.5) / 5000).clip(-2.576, 2.576), atol=0.1
    )


def test_fourier_features_approximate_the_gaussian_kernel():
    train, _ = samples(100, 3)
    waves = (
        fit("preprocessor", "fourier", train, frequencies=2000)
        .transform(train.features)
        .values[:, 3:]
    )
    products, values = waves @ waves.T, train.features.values
    np.testing.assert_allclose(
        products / products[0, 0],
        rbf_kernel(values, gamma=0.5 / values.var(axis=0).sum()),
        atol=0.07,
    )


def test_a_column_with_hundreds_of_levels_stays_narrow():
    table = cohort(3000).assign(
        doctor=["".join(chr(97 + int(d)) for d in str(n % 700)) for n in range(3000)]
    )
    train = diabfw.check("screening", data=table, target="y").cohort.sample
    assert len(fit("preprocessor", "encode", train).transform(train.features).columns) == 4 + 31
