"""Each model that has an equation, fitted on all rows and written out."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs

from diabfw import ANY_ROWS, Analysis, Finding, RunView
from diabfw_equations.points import Points
from diabfw_equations.published.scores import Published
from diabfw_equations.regression import Regression
from diabfw_equations.showing.effects import Example, Rows
from diabfw_equations.showing.totals import totals_of
from diabfw_equations.typed import Given
from diabfw_kit.equations.whole import WrittenModel
from diabfw_kit.frames import Tables, tables
from diabfw_kit.wording import percent

_WRITTEN = (Regression, Points, Given)
_LEGENDS = {"points": "cards", "item": "score_items", "form": "equation_terms"}


def _tables_of(run: RunView, name: str) -> Iterator[tuple[str, Rows]]:
    model, classifier = run.fitted(name), run.classifiers[name]
    if (written := WrittenModel.of(model, run.cohort)) is None:
        if isinstance(classifier, _WRITTEN):
            why = "a step before it, or its recalibration, cannot be written down"
            run.note(
                Finding("equation-not-shown", f"{name} has no equation to print, since {why}.")
            )
        return
    if written.private:
        message = (
            f"{name}'s equation is neither printed nor made a calculator, since "
            f"{written.private}, or use `regression`."
        )
        run.note(Finding("equation-not-shown", message))
        return
    rule = model.in_points or f"a risk above {percent(model.cutoff)}"
    yield (
        "equations",
        ({"line": line.strip(), "yes_from": rule} for line in written.formula.lines()),
    )
    yield "totals", totals_of(run, name, written)
    for key, table in _LEGENDS.items():
        yield table, iter([dict(row) for row in written.legend if key in row])
    if isinstance(classifier, Published):
        yield (
            "score_facts",
            ({"fact": key, "text": text} for key, text in classifier.card.facts().items()),
        )
    elif written.formula.kind != "points":
        example = Example(written.formula, run.cohort)
        yield "worked_example", example.worked()
        yield "effects", example.effects()
        yield "equation_ratios", example.ratios()


@attrs.frozen
class Equations(Analysis):
    """The equation of the primary model, and of each regression, card and score."""

    accepts: ClassVar = ANY_ROWS

    def tables(self, run: RunView, of_folds: Sequence[object], of_model: object) -> Tables:
        primary, found = next(iter(run.predictions)), dict[str, list[dict[str, object]]]()
        is_validation = not len(run.splits[0].train)
        for name, classifier in run.classifiers.items():
            if name == primary or (isinstance(classifier, _WRITTEN) and not is_validation):
                for table, rows in _tables_of(run, name):
                    found.setdefault(table, []).extend({"model": name, **row} for row in rows)
        return tables(**found)
