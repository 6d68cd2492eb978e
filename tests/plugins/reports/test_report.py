import csv
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import PREPARE, cli, cohort, findings, recipe, run
from pages import page_of

import diabfw

HOSTILE = '<img src=x onerror="document.title=1">$a$'
FORMULA = "=HYPERLINK(1)"
SECTIONS = (
    "summary methods flow characteristics models comparisons claims curves confusion training "
    "correlations distributions learned_features explanations subgroups row_counts each_split "
    "differences findings settings tripod sharing provenance"
)


@pytest.fixture(scope="module")
def table():
    made = cohort(400, prevalence=0.3).rename(
        columns={"x0": HOSTILE, "x1": FORMULA, "x2": "空腹血糖"}
    )
    return made.assign(
        sex=np.tile(["@cmd", "</td>"], 200),
        patient_id=[f"MRN{7000 + n}" for n in range(400)],
        ward=["Jane's room"] + ["a", "b", "c"] * 133,
    )


@pytest.fixture(scope="module")
def finished(table, tmp_path_factory):
    document = recipe(
        title=HOSTILE,
        models={
            "lr": {"use": "logistic", "features": ["raw"]},
            "xgb": {"use": "xgboost", "n_estimators": 10, "features": ["raw"]},
        },
        paper={
            "citation": "A paper",
            "claims": [{"model": "raw/lr", "metric": "auc", "value": 0.99}],
        },
    )
    return run(document, table, metrics_only=False, out=tmp_path_factory.mktemp("report"))


def test_the_page_works_offline_in_a_browser_and_on_paper(finished, browser):
    page, requests = browser.new_page(viewport={"width": 1100, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((finished.folder / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("section").evaluate_all("all => all.map(s => s.id)") == [
        f"section-{name}" for name in SECTIONS.split()
    ]
    assert page.locator(".warning, script, img").count() == 0
    assert page.inner_text("h1") == HOSTILE
    assert page.locator("svg text", has_text="空腹血糖").count() >= 4
    assert (
        page.locator("figure svg").count()
        == len(list((finished.folder / "figures").iterdir()))
        >= 17
    )
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 680


def test_a_joint_model_of_chosen_terms_says_so(finished):
    assert "chosen by their univariate" not in page_of(finished)
    document = recipe(analyses={"odds_ratios": {"terms": 2}})
    limited = run(document, cohort(), metrics_only=False, out="limited")
    assert "model holds 2 of the 4 terms, chosen by their univariate" in page_of(limited)


def test_it_opens_with_the_result_the_baseline_and_the_audit(finished):
    opening = page_of(finished).split("<nav")[0]
    auc = finished.results["models"]["raw/lr"]["metrics"]["auc"]
    assert f"an AUC of {auc['value']:.3f} ({auc['low']:.3f} to {auc['high']:.3f})" in opening
    assert "cannot be told apart from the baseline" in opening
    assert "identifier" in opening
    for words in (
        "baseline: prevalence",
        "For the author",
        finished.results["data"]["hash"],
        "5-fold cross-validation",
    ):
        assert words in page_of(finished)


def test_nothing_that_is_shared_holds_an_identifier_or_a_patients_values(finished, table):
    files = [*finished.folder.glob("*.html"), *finished.folder.glob("[aft]*/*")]
    shared = "".join(path.read_text(encoding="utf-8") for path in files)
    assert "MRN7" not in shared
    assert "Jane" not in shared
    for row in table.iloc[:, :4].to_numpy():
        assert sum(repr(float(cell)) in shared for cell in row) < 2


def test_names_stay_text_in_spreadsheets_and_figures(finished):
    for path in finished.folder.glob("*/*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            assert not [
                cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))
            ]
    assert FORMULA in finished.table("characteristics").variable.tolist()
    for path in finished.folder.glob("figures/*.svg"):
        assert not [each for each in ElementTree.parse(path).iter() if each.tag.endswith("img")]


def test_the_report_is_drawn_again_from_the_folder_alone(finished):
    shutil.copytree(
        finished.folder, "copy", ignore=shutil.ignore_patterns("report.html", "figures", "tables")
    )
    cli("report", "copy")
    assert Path("copy/report.html").read_text() == (finished.folder / "report.html").read_text()
    assert "not the folder of a finished run" in cli("report", "nowhere", status=2).stderr


@pytest.mark.parametrize(
    "shape", ["one variable", "no numbers", "two hundred variables", "as published", "metrics only"]
)
def test_every_section_is_drawn_for_any_shape_of_study(shape):
    table = cohort(
        120, {"one variable": 1, "two hundred variables": 200}.get(shape, 4), prevalence=0.3
    )
    document = recipe(evaluation={"use": "holdout", "repeats": 2})
    if shape == "no numbers":
        table = (table > 0).assign(x0=np.tile(list("abc"), 40))
    if shape == "as published":
        leaks = {"before_split": {"all": [*PREPARE, {"use": "smote"}]}}
        document["paper"] = {
            "protocol": {"first": {"why": "SMOTE comes first.", "set": {"leaks": leaks}}}
        }
        table["age"] = np.arange(120) % 50 + 20
    done = run(
        document, table, metrics_only=shape == "metrics only", as_published=shape == "as published"
    )
    cli("report", done.folder) if shape == "metrics only" else None
    assert "analysis-failed" not in findings(done)
    assert "could not be drawn" not in page_of(done)
    assert ("not what a new patient would get" in page_of(done)) == (shape == "as published")


def test_a_failing_analysis_or_writer_does_not_cost_the_results(monkeypatch):
    def fail(*_):
        raise RuntimeError("out of luck")

    monkeypatch.setattr("diabfw_analyses.explanations.Shap.of_model", fail)
    monkeypatch.setattr("diabfw_reports.report.Report.write", fail)
    with pytest.raises(diabfw.StageError, match="the rest of the run is in out"):
        run(recipe(), cohort(100), metrics_only=False, out="out")
    assert "analyses.shap (shap) failed" in findings(diabfw.open_run("out"))["analysis-failed"]
    assert Path("out/model.diabfw").exists()
