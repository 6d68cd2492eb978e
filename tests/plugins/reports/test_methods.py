import attrs
from helpers import cohort, recipe, run
from pages import prose

import diabfw


def methods(finished):
    return prose(finished, "methods")


def test_only_the_metrics_that_were_measured_are_described():
    assert "AUC" not in methods(run(recipe(metrics=["accuracy"]), cohort()))


def test_plugins_speak_for_themselves(register):
    @register
    @attrs.frozen
    class Strict(diabfw.Decider):
        def choose(self, held_out):
            return 0.9

        def describe(self):
            return "Only the surest were a yes."

    class Narrow:
        @diabfw.hookimpl
        def diabfw_interval(self, value):
            return value - 0.01, value + 0.01

    register(Narrow())
    text = methods(run(recipe(decision={"use": "strict"}), cohort()))
    assert "Only the surest were a yes." in text
    assert "influence" not in text


def test_a_published_protocol_is_not_described_as_a_clean_one():
    leaks = {"before_split": {"balance": [{"use": "smote"}]}, "refit_on_test": ["standardize"]}
    paper = {
        key: {"why": "As printed.", "set": {"leaks": {key: each}}} for key, each in leaks.items()
    }
    table = cohort(prevalence=0.2)
    finished = run(recipe(paper={"protocol": paper}), table, as_published=True)
    assert "standardize was then fitted again on the test rows" in methods(finished)
    assert finished.record.data.patients == 300 < finished.record.data.rows
    real = finished.predictions.dropna(subset="row")
    assert (real.outcome.to_numpy() == table.y[real.row.astype(int)]).all()
