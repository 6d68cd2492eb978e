import json
import shutil
import tomllib
from pathlib import Path

import attrs
import pytest
import tomli_w
from helpers import PREPARE, ROOT, cli, clinic, cohort, recipe, run, trained

import diabfw

FITTING = ("splitter", "preprocessor", "resampler", "classifier", "ensemble", "tuner")
DESCRIBED = [
    entry
    for entry in diabfw.entries(*FITTING, "calibrator", "decider")
    if entry.package == "diabfw"
]


def ran(finished, *kinds):
    return {(part.path, part.name) for part in finished.record.parts if part.kind in kinds}


def test_the_record_has_what_ran_and_nothing_else_with_or_without_the_cache():
    document = recipe(
        features={"raw": {"steps": PREPARE}, "unused": {"steps": [{"use": "oversample"}]}}
    )
    plain = run(document, cohort(), cache=True)
    assert not ran(plain, "resampler", "calibrator", "analysis", "writer")
    document["features"]["raw"] = {"steps": [*PREPARE, {"use": "smote"}]}
    cold, warm = (run(document, cohort(), cache=True) for _ in range(2))
    assert ran(cold, "resampler", "calibrator") == {
        ("features.raw.steps[3]", "smote"),
        ("calibration", "platt"),
    }
    assert warm.record == cold.record
    assert [(node.name, node.inputs) for node in cold.record.nodes] == [
        ("raw/", ()),
        ("raw/m", ("raw/",)),
    ]


def test_a_record_comes_back_from_results_json_as_it_was():
    document = recipe({"use": "xgboost", "n_estimators": 3, "tune": {"max_depth": [1, 2]}})
    finished = run(document, cohort(100))
    assert diabfw.open_run(finished.folder).record == finished.record
    assert json.loads((finished.folder / "results.json").read_text()) == finished.results
    part, fit = finished.record.part("models.m"), finished.record.models["raw/m"].fits[0]
    assert ("max_depth" in part.options, part.searched) == (False, {"max_depth": (1, 2)})
    assert "max_depth chosen from [1, 2]" in part.description
    assert f"max_depth = {fit.tuned['max_depth']}," in fit.description
    assert fit.details == {"rounds": 3}


def test_a_validation_records_no_splitter_and_no_baseline_fit():
    trained(recipe(), clinic(200), "model")
    clinic(200, seed=1).to_csv("other.csv", index=False)
    finished = diabfw.validate("model", "other.csv")
    assert ran(finished, "splitter", "classifier") == {("models.m", "logistic")}


def test_the_baselines_go_through_the_runner_and_its_cache(monkeypatch):
    only = {name: name == "baselines" for name in diabfw.defaults().analyses}
    document = recipe("naive_bayes", analyses=only, outputs=[], calibration={"use": "isotonic"})
    first = run(document, cohort(), metrics_only=False, cache=True)
    assert {name for _, name in ran(first, "classifier")} == {
        "naive_bayes",
        "regression",
        "prevalence",
    }
    plain = run(recipe("regression", []), cohort())
    monkeypatch.setattr("diabfw_equations.shrinking.fit_logistic", None)
    again = run(document, cohort(), metrics_only=False, cache=True)
    assert again.table("baselines").equals(first.table("baselines"))
    baseline = first.table("baselines").set_index(["model", "metric"]).value
    assert baseline["baseline: logistic", "brier"] == plain.metrics.brier["raw/m"]


def test_a_component_with_no_sentence_of_its_own_gets_a_plain_one(register):
    @register
    @attrs.frozen
    class Bent(type(diabfw.component("classifier", "logistic"))):
        bend: float = 2.0

    part = run(recipe("bent"), cohort()).record.part("models.m")
    assert part.description == "The classifier bent was used, with C = 1.0, bend = 2.0."


@pytest.mark.parametrize("entry", DESCRIBED, ids=lambda entry: f"{entry.kind}-{entry.name}")
def test_a_built_ins_sentence_is_its_own_and_changes_with_each_setting(entry):
    kind = entry.load()
    component = diabfw.component(entry.kind, entry.name, **kind.example)
    assert "describe" in vars(kind)
    assert component.describe().endswith(".")
    for name, value in attrs.asdict(component).items():
        if type(value) in (bool, int, float) and name not in ("max_rows", "degree"):
            other = {bool: not value, int: value * 2 if value < 1000 else value - 1}
            changed = other.get(type(value), value / 2 or 0.1)
            assert attrs.evolve(component, **{name: changed}).describe() != component.describe()


def test_details_that_json_cannot_hold_are_named_in_their_fold(monkeypatch):
    monkeypatch.setattr("spies.Remembering.details", lambda _: {"loss": float("nan")})
    with pytest.raises(diabfw.StageError, match=r"raw/m in fold \d: models.m \(spy\) failed"):
        run(recipe("spy"), cohort())


def test_a_folder_of_format_1_gets_its_parts_even_where_a_plugin_is_gone():
    shutil.copytree(ROOT / "tests/fixtures/format_1/run", "old")
    stored = json.loads(Path("old/results.json").read_text())
    opened = diabfw.open_run("old")
    assert {key: opened.results[key] for key in stored} == stored | {"format": 5}
    assert ran(opened, "classifier") == {("models.lr", "logistic"), ("models.xgb", "xgboost")}
    document = tomllib.loads(Path("old/recipe.toml").read_text())
    document["models"]["lr"] |= {"use": "gone", "tune": {"C": [1, 2]}}
    Path("old/recipe.toml").write_text(tomli_w.dumps(document))
    page = Path(cli("report", "old").stdout.strip()).read_text()
    assert "The classifier gone was used, with C chosen from [1, 2]." in page
    assert "could not be drawn" not in page
