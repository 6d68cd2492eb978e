import attrs
import numpy as np
import pytest
from helpers import cohort, findings, forget_plugins, recipe, run, trained, value

import diabfw
from diabfw import Classifier, Scorer, option


@attrs.frozen
class Tilt(Scorer):
    slope: float

    def score(self, features):
        return 1 / (1 + np.exp(-self.slope * features.values[:, -1]))


class Steeper(Tilt):
    pass


def last_column(slope):
    """As a notebook's cell defines it, each time that the cell is run."""

    @attrs.frozen
    class LastColumn(Classifier):
        def fit(self, train, context) -> Tilt:
            return Tilt(slope)

    return LastColumn


def test_a_registered_class_runs_is_saved_and_can_be_defined_again(register):
    register(last_column(1.0))
    first = value(run(recipe("last_column"), cohort(), cache=True))
    folder = trained(recipe("last_column"), cohort(), "out").folder
    assert diabfw.load(folder).predict(cohort(5)).risk.notna().all()
    register(last_column(-1.0))
    assert value(run(recipe("last_column"), cohort(), cache=True)) == pytest.approx(1 - first)
    assert first > 0.7
    with pytest.raises(diabfw.InputError, match="taken by the package diabfw"):
        register(last_column(1.0), "logistic")
    forget_plugins()
    with pytest.raises(diabfw.InputError, match=r"'last_column'.*register its class"):
        diabfw.load(folder)


@attrs.frozen
class Unannotated(Classifier):
    def fit(self, train, context):
        return Tilt(1.0)


@attrs.frozen
class Vague(Classifier):
    def fit(self, train, context) -> Scorer:
        return Tilt(1.0)


class Undecorated(last_column(1.0)):
    depth: int = option("Levels.", 3)


@attrs.frozen
class Untyped(last_column(1.0)):
    depth = option("Levels.", 3)


@attrs.frozen
class Misspelt(last_column(1.0)):
    accepts = frozenset({"gaps"})


@attrs.frozen
class Untitled(diabfw.Section):
    def blocks(self, run):
        return []


@attrs.frozen
class Deaf(diabfw.Listener):
    @diabfw.hookimpl
    def diabfw_finish(self, run):
        pass


@pytest.mark.parametrize(
    ("mistaken", "words"),
    [
        (Unannotated, "annotate fit"),
        (Vague, "annotate fit"),
        (Undecorated, "'depth', but lacks @attrs.frozen"),
        (Untyped, "'depth' needs a type"),
        (Misspelt, "gaps"),
        (Untitled, "needs a heading"),
        (Deaf, "Did you mean 'diabfw_finished'"),
        (Tilt, "not derived from a stage"),
    ],
)
def test_an_authors_mistake_is_named_before_any_run(register, mistaken, words):
    with pytest.raises(diabfw.InputError, match=words):
        register(mistaken)


def test_a_fit_that_would_come_back_as_another_class_is_named(register):
    @register
    @attrs.frozen
    class Surprising(Classifier):
        def fit(self, train, context) -> Tilt:
            return Steeper(1.0)

    with pytest.raises(diabfw.StageError, match=r"returned .*Steeper.*annotated with .*Tilt"):
        run(recipe("surprising"), cohort())


def test_a_plugins_defaults_come_before_the_built_in_ones_and_lists_add_up(register):
    @register
    @attrs.frozen
    class Wary(diabfw.Audit):
        def examine(self, cohort):
            yield diabfw.Finding("wary", "Take care.")

    class House:
        @diabfw.hookimpl
        def diabfw_defaults(self):
            return diabfw.Defaults(splitter="holdout", audits=("wary",))

    register(House())
    finished = run(recipe(evaluation={}), cohort(40))
    assert len(finished.results["splits"]) == 1
    assert {"wary", "too-few-cases"} <= findings(finished).keys()


def test_a_listener_hears_only_its_own_run(seen):
    class Nesting:
        @diabfw.hookimpl
        def diabfw_finished(self, run):
            globals()["run"](recipe(), cohort(60))

    run(recipe(listeners=[{"use": "spy_listener"}]), cohort(60), listeners=[Nesting()])
    assert [event[0] for event in seen].count("finished") == 1


@attrs.frozen
class NoComma(last_column(1.0)):
    imports = "sklearn"


@attrs.frozen
class Annotated(last_column(1.0)):
    api_version: int = 1


class Unmarked:
    def diabfw_finished(self, run): ...


class WrongArgument:
    @diabfw.hookimpl
    def diabfw_finished(self, result): ...


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (NoComma, "must be a tuple"),
        (Annotated, "api_version is not an option"),
        (Unmarked(), "put @diabfw.hookimpl above"),
        (WrongArgument(), "result"),
        (last_column(1.0)(), "implements no hook"),
    ],
)
def test_what_would_be_ignored_or_misread_is_refused_when_registered(register, plugin, message):
    with pytest.raises(diabfw.InputError, match=message):
        register(plugin)
    assert value(run(recipe(), cohort())) > 0.7


def test_a_splitter_may_give_masks_and_leave_its_folds_unnumbered(register):
    @register
    @attrs.frozen
    class Thirds(diabfw.Splitter):
        def split(self, cohort, seed, *, literal=False):
            part = np.arange(len(cohort)) % 3
            yield from (diabfw.Split(part != n, part == n) for n in range(3))

    rows = run(recipe(evaluation={"use": "thirds"}), cohort()).predictions
    assert rows.groupby("fold").row.apply(lambda row: (row % 3).nunique()).tolist() == [1, 1, 1]


def test_a_writer_cannot_replace_the_predictions(register):
    @register
    @attrs.frozen
    class Clumsy(diabfw.Writer):
        def write(self, run, view):
            (run.folder / "predictions.csv").write_text("x")

    with pytest.raises(diabfw.StageError, match=r"clumsy.*may not change"):
        trained(recipe(writers=[{"use": "clumsy"}]), cohort(), "out")
    assert len(diabfw.open_run("out").predictions) == 300


def test_a_place_that_skips_a_fold_is_named(register):
    class Lazy:
        @diabfw.hookimpl
        def diabfw_run_folds(self, work, progress):
            return work.do([diabfw.Share(0)], 1, progress)

    register(Lazy())
    with pytest.raises(diabfw.StageError, match="each share exactly once"):
        run(recipe(), cohort())


@pytest.mark.parametrize("score", [-0.2, 1.2])
def test_a_score_outside_zero_and_one_fails_by_name(register, score):
    @attrs.frozen
    class Flat(Scorer):
        def score(self, features):
            return np.full(len(features), score)

    @register
    @attrs.frozen
    class Wild(Classifier):
        def fit(self, train, context) -> Flat:
            return Flat()

    with pytest.raises(diabfw.StageError, match=r"wild.*not in \[0, 1\]"):
        run(recipe("wild"), cohort())
