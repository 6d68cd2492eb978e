import contextlib
import importlib
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import attrs
import jsonschema
import numpy as np
import pytest
from helpers import ROOT, cli, cohort, forget_plugins, recipe, run, saved

import diabfw
from diabfw_authoring.describing import describe
from diabfw_authoring.scaffold import scaffold
from diabfw_kit.conformance import assert_conforms, run_checks

BUILT_IN = [entry for entry in diabfw.entries() if entry.package == "diabfw"]
SCHEMA = json.loads((ROOT / "docs/recipe.schema.json").read_text())
SHORT = {"epochs": 2, "n_estimators": 10, "budget": 1000}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Make a package's entry points visible, here and to the command, as pip would."""
    (site := tmp_path / "site").mkdir()

    def add(package, entry_points, source=site):
        info = site / f"{package.replace('-', '_')}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        lines = [
            line
            for group, points in entry_points.items()
            for line in (f"[{group}]", *map(" = ".join, points.items()))
        ]
        (info / "entry_points.txt").write_text("\n".join(lines))
        for path in (site, Path(source).resolve()):
            monkeypatch.syspath_prepend(path)
            monkeypatch.setenv("PYTHONPATH", str(path), prepend=os.pathsep)
        importlib.invalidate_caches()
        forget_plugins()

    add.site = site
    yield add
    forget_plugins()


@pytest.mark.parametrize("entry", BUILT_IN, ids=lambda entry: f"{entry.kind}-{entry.name}")
def test_every_built_in_conforms_and_its_example_is_valid(entry):
    component = entry.load()
    short = {key: SHORT[key] for key in SHORT.keys() & attrs.fields_dict(component).keys()}
    assert_conforms(entry.kind, entry.name, **(dict(component.example) | short))
    described = describe(entry)
    assert described["summary"]
    assert all(option["doc"] for option in described["options"])
    jsonschema.Draft7Validator(SCHEMA).validate(tomllib.loads(described["example"]))


@pytest.mark.parametrize(
    ("how", "check"),
    [
        ("random", "the same seed gives the same result"),
        ("relative", "a row's output does not depend on the other rows"),
        ("ordered", "a row's output does not depend on the other rows"),
        ("writes", "inputs are not changed"),
        ("squeezes", "one row"),
        ("needs two", "one column"),
        ("divides", "a constant column"),
        ("chokes", "missing values"),
        ("logits", "risks lie in [0, 1]"),
        ("forgets", "saving and loading change nothing"),
        ("litters", "no stray files"),
    ],
)
def test_the_suite_catches_a_plugin_broken_in_each_way(how, check):
    failed = [
        result.check
        for result in run_checks("classifier", "nonconforming", how=how)
        if result.status == "FAILED"
    ]
    assert check in failed
    assert len(failed) <= 4


def test_check_reports_through_its_exit_status():
    assert "ok      saving and loading" in cli("plugins", "check", "logistic").stdout
    assert "FAILED  risks lie" in cli("plugins", "check", "nonconforming", status=1).stdout
    assert_conforms("classifier", "nonconforming", how="sound")


@pytest.mark.parametrize("kind", diabfw.KINDS)
def test_each_template_is_a_working_component(kind, install):
    folder = scaffold(f"my_{kind}", kind, Path())
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    install(project["name"], project["entry-points"], folder / "src")
    assert_conforms(kind, f"my_{kind}")
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--isolated", "--select=E9,F", folder], check=True
    )
    with pytest.raises(diabfw.InputError, match="taken"):
        scaffold(f"my_{kind}", kind, Path())


def test_new_overwrites_nothing():
    cli("plugins", "new", "acme", "--kind=metric")
    assert "exists" in cli("plugins", "new", "acme", "--kind=audit", status=2).stderr
    assert "lower-case" in cli("plugins", "new", "../acme", "--kind=audit", status=2).stderr


def test_a_broken_plugin_is_listed_with_its_cause_and_affects_only_its_users(install):
    (install.site / "cracked.py").write_text("import no_such_library")
    (install.site / "quitter.py").write_text("raise SystemExit(3)")
    (install.site / "future.py").write_text(
        "from spies import *\n@attrs.frozen\nclass Next(SpyClassifier):\n    api_version = 2"
    )
    points = {
        "cracked": "cracked:Thing",
        "quitter": "quitter:Thing",
        "future": "future:Next",
        "misfiled": "spies:SpyStep",
    }
    groups = {
        f"diabfw.{group}": {"cracked": "cracked:Thing"}
        for group in ("sections", "commands", "analyses")
    }
    install("diabfw-bad", groups | {"diabfw.classifiers": points})
    listed = {
        each["name"]: each["problem"]
        for each in json.loads(cli("plugins", "list", "--json").stdout)
    }
    assert "No module named 'no_such_library'" in listed["cracked"]
    assert "version 2 of the plugin API" in listed["future"]
    assert "derived from diabfw.Classifier" in listed["misfiled"]
    assert listed["quitter"].startswith("BROKEN")
    assert listed["logistic"] is None
    assert "no_such_library" in cli("--help").stdout
    page = run(recipe(), cohort(100), metrics_only=False).folder / "report.html"
    assert re.search("section &#39;cracked&#39; could not be drawn.*no_such_lib", page.read_text())
    assert (
        "models.m.use: 'cracked' from diabfw-bad"
        in cli("run", saved(recipe("cracked"), cohort()), status=2).stderr
    )


def test_two_packages_that_claim_one_name_are_refused_until_the_recipe_picks_one(install):
    install("diabfw-rival", {"diabfw.classifiers": {"logistic": "spies:SpyClassifier"}})
    with pytest.raises(
        diabfw.InputError, match=r"(?=.*'diabfw:logistic')(?=.*'diabfw-rival:logistic')"
    ):
        run(recipe("logistic"), cohort())
    assert (
        "diabfw-rival"
        in run(recipe("diabfw-rival:logistic"), cohort()).results["versions"]["plugins"]
    )
    assert cli("plugins", "list").stdout.count("CLASH") == 2
    # The report's baseline is still the built-in one.
    finished = run(recipe("diabfw:logistic"), cohort(100), metrics_only=False)
    assert finished.table("baselines") is not None
    assert np.isfinite(diabfw.load(finished.folder).predict(cohort(3)).risk).all()


def test_show_gives_the_package_options_defaults_and_an_example():
    shown = cli("plugins", "show", "random_forest").stdout
    assert all(
        words in shown
        for words in ("from diabfw 0.", "n_estimators (100)", "at least 1", 'use = "random_forest"')
    )
    assert "Did you mean 'random_forest'" in cli("plugins", "show", "randomforest", status=2).stderr


@pytest.mark.parametrize(
    ("command", "path"), [("reference", "docs/reference.md"), ("schema", "docs/recipe.schema.json")]
)
def test_the_generated_files_are_not_stale(command, path):
    assert cli("plugins", command, "--package=diabfw").stdout == (ROOT / path).read_text(), (
        "run `make reference`"
    )


def test_the_schema_accepts_every_shipped_recipe_and_refuses_a_mistake():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft7Validator(SCHEMA)
    for path in diabfw.shipped_recipes().values():
        validator.validate(tomllib.loads(path.read_text()))
        validator.validate(diabfw.load_recipe(path).document())
    for model in (
        {"use": "forest"},
        {"use": "svc", "CC": 1},
        {"use": "svc", "C": 0},
        {"use": "svc", "kernel": "x"},
    ):
        assert not validator.is_valid(recipe(model))


def test_a_networks_bounds_show_in_errors_the_reference_and_the_schema(install):
    folder = scaffold("bounded", "extractor", Path())
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    install(project["name"], project["entry-points"], folder / "src")
    wrong = recipe({"use": "bounded", "units": -3})
    with pytest.raises(diabfw.InputError, match=r"models\.m\.units: must be at least 1, not -3"):
        diabfw.check(wrong, data=cohort())
    assert "a whole number, at least 1 | The width" in cli("plugins", "reference").stdout
    validator = jsonschema.Draft7Validator(json.loads(cli("plugins", "schema").stdout))
    assert validator.is_valid(recipe({"use": "bounded", "units": 3}))
    assert not validator.is_valid(wrong)


@pytest.mark.parametrize(
    ("step", "valid"),
    [
        ({"use": "pca", "components": 3}, True),
        ({"use": "pca", "components": 1.5}, False),
        ({"use": "fuse", "weights": {"a": 2}}, True),
        ({"use": "fuse", "weights": {"a": 0}}, False),
    ],
)
def test_the_schema_and_the_loader_agree_on_shares_and_on_tables_of_numbers(step, valid):
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(recipe(steps=[step])) == valid
    with contextlib.nullcontext() if valid else pytest.raises(diabfw.InputError, match="must be"):
        diabfw.load_recipe(recipe(steps=[step]))
