import numpy as np
import pytest
from helpers import fit, sample, samples
from scipy.stats import chi2_contingency
from sklearn import decomposition, impute, preprocessing
from sklearn.metrics import mutual_info_score

import diabfw
from diabfw import Column, Context

TRAIN, TEST = samples()


def with_gaps(rows):
    values = rows.features.values.copy()
    values[::5, 1] = values[::3, 2] = np.nan
    return sample(values, rows.outcome)


def resampled(name, train, **options):
    return diabfw.component("resampler", name, **options).resample(train, Context())


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("impute", {}, impute.SimpleImputer(strategy="median")),
        (
            "impute",
            {"strategy": "mean", "indicators": True},
            impute.SimpleImputer(add_indicator=True),
        ),
        ("standardize", {}, preprocessing.StandardScaler()),
        ("min_max", {}, preprocessing.MinMaxScaler()),
    ],
)
def test_steps_equal_scikit_learns(name, options, reference):
    train, test = with_gaps(TRAIN), with_gaps(TEST)
    ours = fit("preprocessor", name, train, **options).transform(test.features).values
    np.testing.assert_allclose(
        ours, reference.fit(train.features.values).transform(test.features.values), atol=1e-12
    )


@pytest.mark.parametrize("components", [2, 0.7])
def test_pca_equals_scikit_learns(components):
    ours = fit("preprocessor", "pca", TRAIN, components=components).transform(TEST.features).values
    reference = decomposition.PCA(components, svd_solver="full").fit(TRAIN.features.values)
    np.testing.assert_allclose(ours, reference.transform(TEST.features.values), atol=1e-9)


def test_impute_keeps_an_empty_column_and_gives_answers_their_mode():
    columns = (Column("empty"), Column("smoker", "binary"))
    train = sample([[np.nan, 1], [np.nan, 1], [np.nan, 0], [np.nan, np.nan]], [0, 1, 0, 1], columns)
    assert fit("preprocessor", "impute", train, strategy="mean").transform(train.features).values[
        -1
    ].tolist() == [0, 1]


def test_encode_knows_only_the_training_levels_and_pools_rare_ones():
    columns = (Column("ward", "category", tuple("abcde")), Column("sex", "category", ("f", "m")))
    train = sample(np.c_[[0, 0, 1, 1, 2, 3], [0, 1] * 3], [0, 1] * 3, columns)
    new = sample([[1, 1], [3, 0], [4, np.nan], [np.nan, 1]], [0] * 4, columns)
    encoded = fit("preprocessor", "encode", train, max_levels=2).transform(new.features)
    assert encoded.names == ["ward=a", "ward=b", "ward=(other)", "sex=m"]
    np.testing.assert_array_equal(
        encoded.values, [[0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, np.nan], [0, 0, 0, 1]]
    )


@pytest.mark.parametrize(
    "name", ["select_extra_trees", "select_chi_square", "select_mutual_information"]
)
def test_selection_finds_the_signal_whatever_its_units(name):
    train = sample(TRAIN.features.values * [1000, 1, 1, 1, 0.001] - 5, TRAIN.outcome)
    assert fit("preprocessor", name, train, keep=1).transform(train.features).names == ["x_5"]


def test_contingency_rankings_agree_with_scipy_and_scikit_learn():
    random = np.random.default_rng(0)
    outcome = random.integers(2, size=500)
    values = (
        random.integers(3, size=(500, 12))
        + (random.random((500, 12)) < np.arange(12) / 30) * outcome[:, None]
    ).clip(0, 2)
    tables = [np.histogram2d(column, outcome, (3, 2))[0] for column in values.T]
    references = {
        "select_chi_square": [-chi2_contingency(table).pvalue for table in tables],
        "select_mutual_information": [mutual_info_score(column, outcome) for column in values.T],
    }
    for name, expected in references.items():
        merits = diabfw.component("preprocessor", name).merits(sample(values, outcome), Context())
        assert np.argsort(merits).tolist() == np.argsort(expected).tolist()


def test_pruning_keeps_the_more_telling_of_a_correlated_pair():
    values = TRAIN.features.values
    train = sample(
        np.c_[-values[:, -1] + 0.7 * values[:, 0], values[:, 1], values[:, -1]], TRAIN.outcome
    )
    assert fit("preprocessor", "prune_correlated", train).transform(train.features).names == [
        "x_2",
        "x_3",
    ]


def test_fusion_gives_each_set_its_share_of_the_variance():
    columns = tuple(Column(f"x{n}", block="wide" if n else "narrow") for n in range(5))
    train = sample(TRAIN.features.values * [1, 2, 3, 4, 5], TRAIN.outcome, columns)
    variances = (
        fit("preprocessor", "fuse", train, weights={"narrow": 3})
        .transform(train.features)
        .values.var(axis=0)
    )
    assert variances[0] / variances.sum() == pytest.approx(0.75)


def test_smote_on_numbers_is_imbalanced_learns():
    from imblearn.over_sampling import SMOTE

    train, _ = samples(prevalence=0.2)
    expected, outcome = SMOTE(random_state=0).fit_resample(train.features.values, train.outcome)
    made = resampled("smote", train)
    np.testing.assert_array_equal(made.features.values, expected)
    np.testing.assert_array_equal(made.outcome, outcome)


@pytest.mark.parametrize(("name", "numbers"), [("smote", 2), ("smote", 0), ("adasyn", 2)])
def test_made_up_rows_have_real_answers_even_after_encoding_and_scaling(name, numbers):
    random = np.random.default_rng(0)
    columns = (
        Column("smoker", "binary"),
        Column("ward", "category", tuple("abc")),
        *map(Column, "uv"[:numbers]),
    )
    values = np.c_[
        random.random(900) < 0.48, random.integers(3, size=900), random.normal(size=(900, numbers))
    ]
    train = sample(values, (random.random(900) < 0.2).astype(int), columns)
    for step in ("encode", "standardize"):
        features = fit("preprocessor", step, train).transform(train.features)
        train = diabfw.Sample(features, train.outcome, train.groups)
    made = resampled(name, train)
    new = made.features.values[made.origins == diabfw.SYNTHETIC]
    assert set(map(tuple, new[:, :4])) <= set(map(tuple, train.features.values[:, :4]))
    assert np.mean(new[:, 0] > 0) == pytest.approx(0.48, abs=0.1)
    assert made.outcome.mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("name", "expected"), [("oversample", [90, 45]), ("undersample", [20, 10])]
)
def test_random_resampling_reaches_its_ratio_with_real_rows(name, expected):
    train = sample(np.arange(100)[:, None], [0] * 90 + [1] * 10)
    made = resampled(name, train, ratio=0.5)
    assert np.bincount(made.outcome).tolist() == expected
    assert (made.features.values[:, 0] == made.origins).all()


def test_sparse_rows_are_dropped_without_counting_mostly_empty_columns():
    values = np.ones((10, 11))
    values[:8, 10] = values[0, :2] = values[1, 0] = np.nan
    assert resampled("drop_sparse_rows", sample(values, [0, 1] * 5)).origins.tolist() == list(
        range(1, 10)
    )
