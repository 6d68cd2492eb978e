"""The report's words, against what spies saw run."""

import re

import attrs
import numpy as np
import pytest
from helpers import FOLLOWED, PREPARE, clinic, cohort, followed, recipe, run
from pages import prose

import diabfw
from diabfw import Estimate
from diabfw_reports.sections.summary import calibration_in_words

QUICK = {"analyses": {"shap": False, "permutation": {"budget": 1000}}, "outputs": ["model"]}
SPLITTERS = {
    "kfold": {"use": "kfold", "folds": 3},
    "repeated": {"use": "kfold", "folds": 2, "repeats": 2},
    "holdout": {"use": "holdout"},
    "holdouts": {"use": "holdout", "repeats": 3},
    "sites": {"use": "by_column", "column": "site"},
    "temporal": {"use": "temporal", "column": "year"},
    "periods": {"use": "temporal", "column": "year", "folds": 2, "test_size": 0.5},
}


def full(document, table, **options):
    return run(document | QUICK, table, metrics_only=False, **options)


@pytest.fixture
def copier(register):
    """A third party's resampler, which notes what it was given and what it gave."""
    calls = []

    @register
    @attrs.frozen
    class Copier(diabfw.Resampler):
        def resample(self, train, context):
            rows = np.r_[np.arange(len(train)), np.flatnonzero(train.outcome)]
            calls.append((len(train), int(train.outcome.sum()), len(rows)))
            return diabfw.Resampled(train.features.take(rows), train.outcome[rows], rows)

    return calls


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("splitter", SPLITTERS)
def test_the_words_agree_with_what_was_fitted_and_scored(splitter, grouped, seen):
    rows = np.arange(480)
    table = cohort(480, prevalence=0.35).assign(
        site=[f"s{n}" for n in rows // 120], year=2010 + rows // 60, person=rows // 2
    )
    unused = {"site", "year", "person"} - {SPLITTERS[splitter].get("column"), "person" * grouped}
    data = {"use": "table", "target": "y", **({"group": "person"} if grouped else {})}
    document = recipe("spy", [], evaluation=SPLITTERS[splitter], data=data)
    run(document, table := table.drop(columns=list(unused)))
    scored = [tags for kind, _, _, tags in seen if kind == "score"]
    finished = full(document, table)
    text, tested = prose(finished), table[table.x0.isin(set().union(*scored))]
    opening = re.match(r"In (?:the )?(\d+) rows.*? (\d+) cases", text)
    assert tuple(map(int, opening.groups())) == (len(tested), tested.y.sum())
    splits = finished.tables["splits"]
    assert sorted(splits["Test rows"]) == sorted(map(len, scored))
    assert sorted(splits["Test cases"]) == sorted(
        table.y[table.x0.isin(tags)].sum() for tags in scored
    )
    has_folds = splitter in ("kfold", "repeated", "sites", "periods")
    assert bool(re.search("widened", text)) == has_folds
    assert bool(re.search(r"\bfolds?\b", text)) == (splitter in ("kfold", "repeated"))
    assert bool(re.search("averaged over|mean over|each split", text)) >= (len(scored) > 1)
    assert not re.search("t-test|distinct patients|named before", text)
    assert len(scored) > 1 or not re.search("averaged over|mean over|first split", text)
    assert ("made 240 groups" in text) == ("counted as one" in text) == grouped
    assert ("taken to be a different patient" in text) != grouped
    if splitter in ("temporal", "periods"):
        assert f"year from {tested.year.min()} " in prose(finished, "summary")


def test_a_comparators_resampler_from_another_package_is_told_of_with_its_counts(copier):
    document = recipe(
        features={"raw": {"steps": PREPARE}, "more": {"from": "raw", "steps": [{"use": "copier"}]}},
        models={"m": {"use": "logistic", "features": ["raw", "more"]}},
        evaluation={"use": "holdout"},
    )
    finished = full(document, cohort(prevalence=0.25))
    text = prose(finished, "methods")
    assert "The training rows of more/m were resampled by copier" in text
    assert "No resampling" not in text
    assert "named no primary model" in text
    (counts,) = finished.record.splits[0].resampled
    assert (counts.before.rows, counts.before.cases, counts.after.rows) in copier
    assert counts.before.rows == finished.record.splits[0].train
    assert counts.after.made_up == counts.before.cases
    assert "No resampling step was run" in prose(run(recipe(), cohort()), "methods")


def test_class_counts_are_the_same_from_the_cache():
    document = recipe(steps=[*PREPARE, {"use": "smote"}])
    first, again = (
        run(document, cohort(prevalence=0.2), cache=True).record.splits for _ in range(2)
    )
    assert first == again
    assert first[0].resampled[0].after.cases * 2 == first[0].resampled[0].after.rows


def test_made_up_rows_are_not_taken_for_patients():
    leaks = {"before_split": {"balance": [{"use": "smote"}]}}
    paper = {"protocol": {"first": {"why": "SMOTE comes first.", "set": {"leaks": leaks}}}}
    table = cohort(prevalence=0.2)
    finished = full(recipe(paper=paper), table, as_published=True)
    text, others = prose(finished), int((1 - table.y).sum())
    assert f"We analysed 300 rows, of which {table.y.sum()} were cases" in text
    assert f"{2 * others - 300} of the rows were made up" in text
    assert "The whole table was resampled by smote, before it was split" in text
    assert not re.search("No resampling|different patient|No group was divided", text)
    assert "(n = 300)" in finished.tables["characteristics"].columns[1]


def test_each_fault_of_calibration_stands_beside_its_evidence():
    metrics = {
        "calibration_slope": Estimate(0.92, 0.81, 1.04),
        "calibration_intercept": Estimate(0.5, 0.3, 0.7),
    }
    assert list(calibration_in_words(metrics)) == [
        "Its risks are too low: the calibration intercept is 0.50 (0.30 to 0.70).",
        "The calibration slope is 0.92 (0.81 to 1.04).",
    ]


def test_a_validation_says_whose_each_figure_is():
    clinic(600).to_csv("north.csv", index=False)
    clinic(700, seed=1, intercept=0.2).query("age > 40").to_csv("south.csv", index=False)
    built = full(
        recipe(data={"use": "table", "target": "y", "path": "north.csv"}), None, out="built"
    )
    checked = diabfw.validate("built", "south.csv", recalibrate=True)
    summary, text = prose(checked, "summary"), prose(checked)
    assert all(name in summary for name in ("north.csv", "south.csv", "before recalibration"))
    assert not re.search("over the folds|held-out|training rows|t-test|was fitted on", text)
    for name, figure in checked.figures.items():
        assert name == "workflow" or figure.get_label().startswith("Validation cohort (south.csv)")
    table = checked.tables["development_and_validation"].set_index("Metric")
    assert table.Development["AUC"] == built.metrics.auc.iloc[0]
    assert table.Validation["Calibration intercept"] > 0.7
    assert abs(table["Validation, recalibrated"]["Calibration intercept"]) < 0.05
    intercept, slope = map(float, re.search(r"log-odds are (\S+) \+ (\S+)", text).groups())
    scores = checked.predictions.score
    logits = intercept + slope * np.log((scores + 0.001) / (1.001 - scores))
    np.testing.assert_allclose(
        diabfw.load(checked.folder).predict("south.csv").risk, 1 / (1 + np.exp(-logits)), atol=1e-4
    )
    for name, key in (("subgroups", "subgroup"), ("odds_ratios", "term")):
        assert set(checked.table(name)[key]) <= set(built.table(name)[key])


@pytest.mark.parametrize("study", ["bare", "plain", "equation", "follow-up"])
def test_an_item_is_ticked_only_where_the_page_holds_it(study):
    document = recipe("logistic" if study == "equation" else "naive_bayes")
    if study == "follow-up":
        finished = full(document | {"data": FOLLOWED}, followed(800))
    else:
        finished = run(document, clinic()) if study == "bare" else full(document, clinic())
    status = finished.tables["tripod_ai"].set_index("Item").Status
    assert (
        (status["20b"] == "Reported") == ("characteristics" in finished.tables) == (study != "bare")
    )
    assert (status["22"] == "Reported") == (study == "equation")
    assert (status["23a"] == "Reported") == ("subgroups" in finished.tables)
    assert set(status[["1", "6b", "12d", "17", "23b"]]) == {"For the author"}


def test_a_section_that_fails_unticks_its_items(monkeypatch):
    monkeypatch.setattr("diabfw_reports.sections.characteristics.by_variable", lambda run: 1 / 0)
    status = full(recipe(), clinic()).tables["tripod_ai"].set_index("Item").Status
    assert status["20b"] == "For the author"
