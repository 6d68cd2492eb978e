import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import COMMAND, ROOT, cli, cohort, recipe, run, saved

import diabfw


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "diabfw", *arguments],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_the_first_recipe_gives_the_whole_comparison_with_the_primary_model_first():
    short = [f"--set=features.{name}.steps.0.epochs=2" for name in ("cnn", "lstm", "cnn_lstm")]
    short += ["--set=evaluation.folds=2", "--set=models.rf.n_estimators=10"]
    done = cli("run", ROOT / "recipes/cnn_lstm_rf.toml", *short, "--out=out", "--metrics-only")
    results = json.loads(Path("out/results.json").read_text())
    assert (results["format"], results["protocol"], results["primary"]) == (
        5,
        "leak-free",
        "cnn_lstm/rf",
    )
    assert len(results["models"]) == 20
    assert results["models"]["raw/lr"]["metrics"]["auc"]["value"] > 0.8
    assert next(line for line in done.stdout.splitlines() if "/" in line).startswith("cnn_lstm/rf")
    assert "left" in done.stderr
    assert len(pd.read_csv("out/predictions.csv")) == 20 * 768


def test_the_first_recipe_has_the_papers_settings():
    document = diabfw.load_recipe("cnn_lstm_rf").document()
    assert document["evaluation"]["folds"] == 10
    assert {
        document["features"][name]["steps"][0]["epochs"] for name in ("cnn", "lstm", "cnn_lstm")
    } == {100}


def test_pimas_impossible_zeros_are_missing():
    pima = diabfw.component("dataset", "pima").load(diabfw.DataRequest())
    assert (len(pima), pima.outcome.sum()) == (768, 268)
    assert np.isnan(pima.predictors.values).sum(axis=0).tolist() == [0, 5, 35, 227, 374, 11, 0, 0]


def test_a_users_table_with_words_and_gaps_gives_what_python_gives():
    table = cohort().assign(smoker=np.tile(["never", "former", "", "current"], 75))
    table.loc[::7, "x3"] = None
    table["y"] = table.y.map({1: "sick", 0: "well"})
    table.to_csv("mine.csv", index=False)
    done = cli(
        "run",
        saved(recipe()),
        "--data=mine.csv",
        "--target=y",
        "--positive=sick",
        "--out=out",
        "--metrics-only",
    )
    assert "y = sick" in done.stdout
    in_python = run("recipe.toml", table, target="y", positive="sick")
    assert diabfw.open_run("out").results["models"] == in_python.results["models"]
    assert in_python.metrics.loc["raw/m", "auc"] > 0.7


def test_light_commands_import_no_heavy_library():
    assert not imported_by("--help") & {"numpy", "pandas", "sklearn", "jax"}
    assert not imported_by("plugins", "list") & {"pandas", "pyarrow", "sklearn", "jax", "xgboost"}


def test_a_recipe_with_no_network_never_imports_jax():
    imported = imported_by("run", saved(recipe("random_forest"), cohort(100)))
    assert "sklearn" in imported
    assert not imported & {"jax", "flax", "xgboost", "lightgbm", "catboost"}


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("raise", "out of luck"),
        ("nan", "NaN"),
        ("shape", "shape"),
        ("range", r"not in \[0, 1\]"),
        ("write", "read-only"),
    ],
)
def test_a_model_that_fails_in_a_fold_is_named(how, words):
    with pytest.raises(
        diabfw.StageError, match=rf"raw/m in fold \d: models.m \(faulty\) failed.*{words}"
    ):
        run(recipe({"use": "faulty", "how": how}), cohort())
    assert not Path("runs").exists()


def test_a_failed_run_exits_with_1():
    assert (
        "raw/m"
        in cli("run", saved(recipe({"use": "faulty", "how": "raise"}), cohort()), status=1).stderr
    )


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_earlier_one_whole(sent):
    earlier = run(saved(recipe(), cohort()), out="out").results
    saved(recipe({"use": "faulty", "how": "hang"}), cohort())
    with subprocess.Popen(
        [COMMAND, "run", "recipe.toml", "--out=out", "--overwrite"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(sent)
        assert process.wait(60) != 0
    assert diabfw.open_run("out").results == earlier


def test_a_failure_while_writing_leaves_no_results(monkeypatch):
    def full_disk(*_):
        raise OSError("disk full")

    monkeypatch.setattr("diabfw.output.writing.as_json", full_disk)
    with pytest.raises(OSError, match="disk full"):
        run(recipe(), cohort(), out="out")
    assert not list(Path("out").iterdir())


def test_runs_in_the_same_second_keep_their_own_folders(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "now")
    assert len({run(recipe(), cohort(60)).folder.resolve() for _ in range(3)}) == 3


def test_a_listener_in_the_recipe_follows_the_run(seen):
    finished = run(recipe(listeners=[{"use": "spy_listener"}]), cohort())
    assert seen == [*(("progress", done, 5) for done in range(6)), ("finished", finished.folder)]
