"""No command may lose a file that is not its own."""

import json
import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, cli, clinic, cohort, contents, put, recipe, run, saved, trained

import diabfw

NOTE = [{"use": "spy_writer", "file": "figures/note.txt"}]


def written(out="out", seed=0, writers=NOTE, **options):
    document = recipe(seed=seed, writers=writers)
    return trained(document, cohort(80), out, **options)


def test_earlier_results_are_replaced_only_when_asked_and_the_users_files_stay():
    written()
    for name in ("notes.txt", "figures/mine.svg", "analysis/cohort.csv", "tables/a/b.csv"):
        put(f"out/{name}")
    with pytest.raises(diabfw.InputError, match="--overwrite"):
        written()
    run(recipe(seed=1), cohort(80), out="out", overwrite=True)
    assert json.loads(Path("out/results.json").read_text())["seed"] == 1
    assert set(contents("out")) == {
        *("results.json", "predictions.csv", "recipe.toml"),
        *("notes.txt", "figures/mine.svg", "analysis/cohort.csv", "tables/a/b.csv"),
    }


@pytest.mark.parametrize("name", ["predictions.csv", "model.diabfw", "figures/note.txt"])
def test_a_changed_file_stops_the_run_by_name_before_any_fit(name, seen):
    written()
    put(f"out/{name}")
    before = contents("out")
    with pytest.raises(diabfw.InputError, match=f"{name}, changed since"):
        run(recipe("spy"), cohort(), out="out", overwrite=True)
    assert (seen, contents("out")) == ([], before)


def test_somebody_elses_results_and_an_unrecorded_run_are_not_replaced():
    put("theirs/results.json", '{"format": 1}')
    shutil.copytree(ROOT / "tests/fixtures/format_1/run", "old")
    for folder in ("theirs", "old"):
        before = contents(folder)
        with pytest.raises(diabfw.InputError, match=r"results\.json.*no record"):
            written(folder, overwrite=True)
        assert contents(folder) == before


def test_an_input_is_never_an_output():
    run(saved(recipe(), cohort()), out="out")
    put("child.toml", 'extends = "out/recipe.toml"')
    os.link("out/predictions.csv", "linked.csv")
    data = "--data=linked.csv", "--target=outcome", "--set=data.drop=['score', 'risk', 'decision']"
    for source in (["out/recipe.toml"], ["child.toml"], ["recipe.toml", *data]):
        assert "is an input" in cli("run", *source, "--out=out", "--overwrite", status=2).stderr


def test_a_writers_unforeseen_file_costs_neither_the_users_nor_the_run():
    put("out/figures/note.txt")
    with pytest.raises(diabfw.InputError, match=r"figures/note\.txt.*new files are in out/recipe-"):
        written()
    (beside,) = Path("out").glob("recipe-*")
    assert Path("out/figures/note.txt").read_text() == "mine"
    assert {"results.json", "model.diabfw", "figures/note.txt"} <= set(contents(beside))


def test_a_failed_writer_does_not_cost_the_earlier_run():
    written()
    before = contents("out")
    with pytest.raises(diabfw.StageError, match="the rest of the run is in out/recipe-"):
        written(seed=1, writers=[{"use": "spy_writer", "file": "."}], overwrite=True)
    assert contents("out").items() > before.items()


def test_links_and_a_forged_ledger_reach_nothing_outside():
    written()
    shutil.move("out/figures", "elsewhere")
    Path("out/figures").symlink_to("../elsewhere")
    ledger = json.loads(Path("out/.diabfw/run.json").read_text())
    for name in ("../elsewhere/note.txt", str(Path("elsewhere/note.txt").resolve())):
        ledger["sha256"][name] = ledger["sha256"]["figures/note.txt"]
    put("out/.diabfw/run.json", json.dumps(ledger))
    written(writers=[], overwrite=True)
    assert Path("out/figures/note.txt").exists()


def test_a_replaced_file_keeps_its_permissions():
    written()
    Path("out/predictions.csv").chmod(0o600)
    Path("out/figures").chmod(0o700)
    written(seed=1, overwrite=True)
    modes = [Path("out", name).stat().st_mode & 0o777 for name in ("predictions.csv", "figures")]
    assert modes == [0o600, 0o700]


def test_a_file_that_is_held_open_leaves_both_runs_whole(monkeypatch):
    written()
    before, rename = contents("out"), os.rename

    def as_on_windows(source, target):
        if Path("out/predictions.csv") in (Path(source), Path(target)):
            raise PermissionError(13, "used by another process", str(source))
        rename(source, target)

    monkeypatch.setattr(os, "rename", as_on_windows)
    with pytest.raises(OSError, match=r"predictions\.csv.*is one of them open"):
        written(seed=1, overwrite=True)
    (beside,) = Path("out").glob("recipe-*")
    assert set(contents(shutil.move(beside, "new"))) == set(before)
    assert contents("out") == before


def test_validate_replaces_its_own_results_and_never_a_training_run():
    trained(recipe(), clinic(200), "training")
    shutil.copy("training/model.diabfw", ".")
    clinic(200, seed=1).to_csv("other.csv", index=False)
    before = contents("training")
    with pytest.raises(diabfw.InputError, match="no record"):
        diabfw.validate("model.diabfw", "other.csv", out="training", overwrite=True)
    assert contents("training") == before
    for _ in range(2):
        diabfw.validate("training", "other.csv", out="second", overwrite=True, recalibrate=True)
    with pytest.raises(diabfw.InputError, match="is an input"):
        diabfw.validate("second", "other.csv", out="second", overwrite=True)
    with pytest.raises(diabfw.InputError, match="no record"):
        written("second", overwrite=True)


def test_predict_replaces_only_its_own_risks():
    trained(recipe(), clinic(200), "model")
    clinic(9).to_csv("new.csv", index=False)
    put("notes.csv")

    def predict(*options, status=0):
        return cli("predict", "model", "new.csv", *options, status=status).stderr

    assert "notes.csv, with no record" in predict("--out=notes.csv", "--overwrite", status=2)
    assert "is an input" in predict("--out=new.csv", "--overwrite", status=2)
    predict("--out=risks.csv")
    predict("--out=others.csv")
    assert "--overwrite" in predict("--out=risks.csv", status=2)
    predict("--out=risks.csv", "--overwrite", "--explain")
    assert "reasons" in Path("risks.csv").read_text()
    assert (Path("others.csv").exists(), Path("notes.csv").read_text()) == (True, "mine")


def test_reproduce_leaves_the_users_papers():
    paper = {"claims": [{"model": "raw/m", "metric": "auc", "value": 0.9}]}
    command = "reproduce", saved(recipe(paper=paper), cohort(80)), "--repeats=1", "--out=."
    put("papers/smith.pdf")
    cli(*command)
    cli(*command, "--overwrite")
    put("papers/recipe.md")
    assert "papers/recipe.md, changed" in cli(*command, "--overwrite", status=2).stderr
    assert contents("papers") == {"smith.pdf": b"mine", "recipe.md": b"mine"}


def test_report_keeps_an_edited_figure_and_draws_the_new_one_beside_it():
    run(recipe(), cohort(100), out="out")
    cli("report", "out")
    drawn = contents("out")
    put("out/figures/auc.svg")
    assert "Kept figures/auc.svg" in cli("report", "out").stderr
    kept = {"figures/auc.svg": b"mine", "redrawn/figures/auc.svg": drawn["figures/auc.svg"]}
    assert contents("out") == drawn | kept


def test_report_draws_a_folder_with_no_record_without_replacing_its_page():
    shutil.copytree(ROOT / "tests/fixtures/format_1/run", "old")
    put("old/report.html")
    for _ in range(2):
        assert "<svg" in Path(cli("report", "old").stdout.strip()).read_text()
    assert Path("old/report.html").read_text() == "mine"
