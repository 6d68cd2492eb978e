"""What users stored with an earlier release must open, whole, in this one."""

import importlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, cli, clinic, fit, recipe, run, samples

import diabfw

FORMAT_1 = ROOT / "tests/fixtures/format_1"
NEWEST = ROOT / "tests/fixtures/format_5"
RISKS = pd.read_csv(NEWEST / "risks.csv")
STORED = [
    (folder, name)
    for folder in (NEWEST.with_name(f"format_{number}") for number in (1, 3, 4, 5))
    for name in pd.read_csv(folder / "risks.csv")
]


@pytest.mark.parametrize(("folder", "name"), STORED, ids=lambda each: Path(each).name)
def test_a_saved_model_gives_the_risks_that_it_gave(folder, name):
    risks = diabfw.load(folder / f"{name}.diabfw").predict(folder / "patients.csv").risk
    expected = pd.read_csv(folder / "risks.csv")[name]
    np.testing.assert_allclose(risks, expected, atol=1e-5, equal_nan=False)


def test_there_is_a_saved_model_of_every_built_in_component_that_is_fitted():
    held = set()
    for name in RISKS:
        state = diabfw.load(NEWEST / f"{name}.diabfw").predictor.state()
        parts = [
            part
            for node in state["nodes"]
            for part in (*node.get("steps", ()), node.get("model"), node.get("ensemble"))
        ]
        held |= {
            part["component"]["use"].rpartition(":")[2]
            for part in [*parts, state["calibration"]]
            if part
        }
    built_in = diabfw.entries("preprocessor", "classifier", "ensemble", "calibrator")
    assert {entry.name for entry in built_in if entry.package == "diabfw"} - held == {
        "sklearn",
    }


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_a_run_folder_is_drawn_and_its_recipe_runs(number):
    shutil.copytree(ROOT / f"tests/fixtures/format_{number}/run", "old")
    cli("report", "old")
    page = Path("old/report.html").read_text()
    assert "could not be drawn" not in page
    assert page.count("<svg") >= 17
    again, before = run("old/recipe.toml", clinic(120)), diabfw.open_run("old")
    assert again.metrics.auc["raw/lr"] == pytest.approx(before.metrics.auc["raw/lr"])


@pytest.mark.parametrize("number", [2, 3, 4, 5])
def test_a_folder_opens_whole_and_can_be_replaced(number):
    shutil.copytree(ROOT / f"tests/fixtures/format_{number}/run", "old")
    stored, opened = json.loads(Path("old/results.json").read_text()), diabfw.open_run("old")
    assert all(opened.results[key] == stored[key] for key in stored.keys() - {"format"})
    assert diabfw.load("old").predict(FORMAT_1 / "patients.csv").risk.notna().all()
    run(recipe(), clinic(120), out="old", overwrite=True)
    assert not Path("old/model.diabfw").exists()


def test_a_wrapped_estimator_names_the_version_that_it_needs():
    options = {"name": "QuadraticDiscriminantAnalysis"}
    state = fit("classifier", "sklearn", samples()[0], **options).state()
    with pytest.raises(diabfw.InputError, match=r"only under scikit-learn 1\.2"):
        diabfw.component("classifier", "sklearn", **options).restore(
            {**state, "versions": {"scikit-learn": "1.2"}}
        )


PLUGINS = sorted((ROOT / "tests/fixtures/plugins_0.1").glob("old_*.py"))


def old_plugin(path, register, monkeypatch):
    monkeypatch.syspath_prepend(path.parent)
    register(
        getattr(
            importlib.import_module(path.stem),
            path.stem.title().replace("_", "") + path.stem[4:].title(),
        ),
        path.stem,
    )


@pytest.mark.parametrize("path", PLUGINS, ids=lambda path: path.stem)
def test_a_plugin_from_the_first_releases_template_conforms(path, register, monkeypatch):
    from diabfw_kit.conformance import assert_conforms

    old_plugin(path, register, monkeypatch)
    assert_conforms(path.stem.removeprefix("old_"), path.stem)


def test_a_network_that_declares_no_bounds_is_still_refused_a_negative_size(register, monkeypatch):
    old_plugin(PLUGINS[0].with_name("old_extractor.py"), register, monkeypatch)
    diabfw.component("extractor", "old_extractor", units=1)
    with pytest.raises(diabfw.InputError, match="units: the network cannot be built with -3"):
        diabfw.component("extractor", "old_extractor", units=-3)
