import tomllib
from pathlib import Path

import pytest
from helpers import cli, cohort, recipe, run, saved
from hypothesis import given
from hypothesis import strategies as st

import diabfw
from diabfw.recipe.documents import assign
from diabfw_commands.assignments import parse_assignments


def faults(document, table=None, **options):
    with pytest.raises(diabfw.InputError) as caught:
        diabfw.check(document, data=cohort() if table is None else table, **options)
    return {fault.path: fault.message for fault in caught.value.faults}


def test_every_fault_is_reported_at_once_with_its_path_and_a_suggestion():
    Path("bad.toml").write_text(
        """
        sede = 1
        primary = "raw/rff"
        data = { use = "table", path = "nowhere.csv", target = "y" }
        evaluation = { use = "kfold", folds = 2.5 }
        [features]
        raw = { steps = [{ use = "imput" }, { use = "impute", strategy = "medain" }] }
        a = { from = "b" }
        b = { from = "a" }
        [models]
        lr = { use = "logistic", features = ["raw"], tune = { C = [1, -1] } }
        [models.rf]
        use = "random_forest"
        features = ["raw", "rwa"]
        n_estimator = 3
        max_depth = 0
        min_samples_leaf = true
        """
    )
    done = cli("run", "bad.toml", status=2)
    for expected in (
        "bad.toml has 12 faults",
        "sede: unknown key. Did you mean 'seed'?",
        "primary: no result is called 'raw/rff'. Did you mean 'raw/rf'?",
        "data: there is no file",
        "evaluation.folds: expected a whole number, not 2.5",
        "features.raw.steps[0].use: no preprocessor or resampler or extractor is called 'imput'. "
        "Did you mean 'impute'?",
        "features.raw.steps[1].strategy: 'medain' is not a choice here. Did you mean 'median'?",
        "features.b.from: makes a cycle: a -> b -> a",
        "models.rf.features: no feature set is called 'rwa'. Did you mean 'raw'?",
        "models.rf.n_estimator: unknown key for random_forest. Did you mean 'n_estimators'?",
        "models.rf.max_depth: must be at least 1, not 0",
        "models.rf.min_samples_leaf: expected a whole number, not True",
        "models.lr.tune.C: must be above 0, not -1.0",
    ):
        assert expected in done.stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("change", "path", "words"),
    [
        (lambda t: t.assign(y=1), "data.target", "single class"),
        (
            lambda t: t.assign(y=(t.index < 3).astype(int)),
            "evaluation.folds",
            "3 cases, fewer than the 5",
        ),
        (lambda t: t.rename(columns={"y": "yy"}), "data.target", "Did you mean 'yy'?"),
        (lambda t: t[["y"]], "data", "no column left"),
    ],
)
def test_unusable_data_is_refused_before_training(change, path, words):
    assert words in faults(recipe(), change(cohort()))[path]


def test_a_step_that_is_lacking_is_named_before_training():
    table = cohort().assign(sex=["f", "m"] * 150)
    table.loc[0, "x1"] = None
    with pytest.raises(
        diabfw.InputError,
        match=r"""(?s)'x1'; add { use = "impute" }.*'sex'; add { use = "encode" }""",
    ):
        diabfw.check(recipe(steps=[{"use": "standardize"}]), data=table)


def test_graphs_that_cannot_work_are_refused():
    document = recipe(
        ensembles={"v": {"use": "soft_vote", "members": ["v", "raw/m"], "weights": [1]}}
    )
    document["features"] |= {
        "more": {"from": "raw", "steps": [{"use": "smote"}]},
        "both": {"from": ["raw", "more"]},
    }
    found = faults(document)
    assert "resampled separately" in found["features.both.from"]
    assert "cycle" in found["ensembles.v.members"]
    assert "2 numbers" in found["ensembles.v"]


def test_only_a_protocol_may_leak():
    assert "--as-published" in faults(recipe(leaks={"split_repeats": True}))["leaks"]
    assert "leaks" in faults("cnn_voting", as_published=True, overrides={"leaks.split_seed": 3})
    assert "joined on the outcome" in faults(recipe(data={"use": "stitched"}))["data.use"]
    assert "no [paper]" in faults(recipe(), as_published=True)["--as-published"]


def test_extends_merges_tables_and_keeps_paths_relative_to_their_recipe():
    Path("base").mkdir()
    cohort().to_csv("base/table.csv", index=False)
    base = recipe(
        {"use": "random_forest", "n_estimators": 7},
        data={"use": "table", "path": "table.csv", "target": "y"},
    )
    base["models"] |= {
        name: {"use": "svc", "C": 2, "features": ["raw"]} for name in ("gone", "swapped")
    }
    saved(base, name="base/base.toml")
    changes = {
        "m": {"max_depth": 2},
        "gone": False,
        "swapped": {"use": "naive_bayes", "features": ["raw"]},
    }
    saved({"extends": "base/base.toml", "models": changes})
    study = diabfw.check("recipe.toml", overrides={"models.m.n_estimators": 9})
    models = study.recipe.document()["models"]
    assert (models["m"]["n_estimators"], models["m"]["max_depth"]) == (9, 2)
    assert list(models) == ["m", "swapped"]
    assert len(study.cohort) == 300


def test_recipes_that_extend_each_other_are_refused():
    saved({"extends": "b.toml"}, name="a.toml")
    saved({"extends": "a.toml"}, name="b.toml")
    assert "cycle" in cli("run", "a.toml", status=2).stderr


def test_set_replaces_values_tables_and_list_items():
    given_values = [
        "a.b=2",
        'c={use="x"}',
        "steps[1].n=3",
        "steps.0.n=4",
        "primary=raw/lr",
        'v."a.b"=1',
    ]
    document = {"a": {"z": 1}, "c": {"old": 1}, "steps": [{}, {}]}
    assert assign(document, parse_assignments(given_values)) == {
        "a": {"z": 1, "b": 2},
        "c": {"use": "x"},
        "steps": [{"n": 4}, {"n": 3}],
        "primary": "raw/lr",
        "v": {"a.b": 1},
    }
    with pytest.raises(diabfw.InputError, match="KEY=TOML_VALUE"):
        parse_assignments(["a=[1,"])


def test_the_saved_recipe_has_every_default_and_gives_the_same_results():
    document = recipe({"use": "random_forest", "n_estimators": 10, "tune": {"max_depth": [1, 3]}})
    document["ensembles"] = {"vote": {"use": "soft_vote", "members": ["raw/m"]}}
    first = run(saved(document, cohort()), overrides={"seed": 7})
    written = tomllib.loads((first.folder / "recipe.toml").read_text())
    assert written["features"]["raw"]["steps"][1]["strategy"] == "median"
    assert written["evaluation"]["repeats"] == 1
    again = run(first.folder / "recipe.toml")
    assert again.results["models"] == first.results["models"]


junk = st.recursive(
    st.booleans()
    | st.integers(-2, 3)
    | st.floats()
    | st.sampled_from(["", "raw", "os:system", "smote"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["use", "from", "x"]), inner)
    ),
    max_leaves=4,
)
keys = (
    "seed primary data data.use data.variables evaluation features features.raw features.raw.from "
    "features.raw.steps models models.m models.m.features models.m.tune models.m.search "
    "models.m.C ensembles.v metrics paper paper.claims inner listeners"
)


@pytest.mark.parametrize("key", keys.split())
@given(junk)
def test_any_value_anywhere_is_accepted_or_refused_cleanly(key, anything):
    try:
        loaded = diabfw.load_recipe(recipe(), overrides={key: anything})
    except diabfw.InputError as error:
        assert error.faults
    else:
        assert loaded.primary in loaded.results


def test_a_mistyped_option_does_not_hide_what_the_audit_finds():
    table = cohort().assign(told=lambda rows: rows.y + rows.x0 / 100)
    with pytest.raises(diabfw.InputError, match=r"(?s)models\.m\.CC.*drop = \["):
        diabfw.check(recipe({"use": "logistic", "CC": 1}), data=table)
