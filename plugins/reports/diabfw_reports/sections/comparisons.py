"""Whether the models differ."""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs

from diabfw import Comparison, Difference, Estimate, Run, Section
from diabfw_kit.report import Paragraph, Table, metric_name, number, p_value, with_interval
from diabfw_kit.wording import listed, percent
from diabfw_reports.sections.common import Blocks, primary_of, records, scored_rows

_MOST_DIGITS, _MOST_NAMED = 6, 4
_UNCLEAR = "cannot be told apart"
_PHRASES = {
    "better": "was better than",
    "worse": "was worse than",
    "the same": "was the same as",
    "the tests disagree": "had two tests disagree against",  # Before format 5.
    _UNCLEAR: "could not be told apart from",
}
_DIRECTIONS = (
    "A lower Brier score is better, and a higher value of the rest. Net benefit is in cases "
    "found for each patient, at the risk from which one would act."
)


def auc_of(comparison: Comparison) -> Difference | None:
    return next((each for each in comparison.differences if each.metric == "auc"), None)


def shown_difference(found: Difference) -> list[str]:
    """The two figures and their difference, with digits enough to see the AUC's verdict in each end
    is."""
    ends = [abs(end) for end in (found.low, found.high) if end]
    needed = math.ceil(-math.log10(2 * min(ends))) if ends and found.metric == "auc" else 0
    digits = min(max(4 if found.metric in ("brier", "net_benefit") else 3, needed), _MOST_DIGITS)
    difference = with_interval(Estimate(found.value, found.low, found.high), digits)
    return [number(found.of_model, digits), number(found.of_other, digits), difference]


def _row(found: Difference) -> list[str]:
    at = f" at {percent(found.threshold)}" if found.threshold else ""
    return [metric_name(found.metric) + at, *shown_difference(found)]


def _on_what(run: Run) -> str:
    crossed = " The figures are cross-validated, not the bootstrap's." * bool(
        primary_of(run).optimism
    )
    return (
        f"on the same {scored_rows(run)}, worked out before rounding, with 95% intervals.{crossed}"
    )


def _with_the_primary(run: Run) -> list[Comparison]:
    return [each for each in run.record.comparisons if not each.asked and auc_of(each)]


def _verdicts(found: Sequence[Comparison]) -> Iterator[str]:
    for verdict, phrase in _PHRASES.items():
        if others := [each.other for each in found if each.verdict == verdict]:
            named = listed(others) if len(others) <= _MOST_NAMED else f"{len(others)} models"
            yield f"{phrase} {named}"


@attrs.frozen
class Comparisons(Section):
    """The primary model's AUC against each other one's."""

    title: ClassVar = "Paired comparisons"
    order: ClassVar = 60

    def blocks(self, run: Run) -> Blocks:
        if not (found := _with_the_primary(run)):
            return
        primary = run.record.primary
        yield Paragraph(
            f"By AUC, {primary} {'; it '.join(_verdicts(found))}."
            + " That does not show them to be equal." * any(c.verdict == _UNCLEAR for c in found)
            + " The intervals are not adjusted for their number." * (len(found) > 1)
        )
        rows = [
            [each.other, *shown_difference(auc), p_value(auc.p), each.verdict]
            for each in found
            if (auc := auc_of(each))
        ]
        header = ["Against", f"AUC of {primary}", "AUC of the other", "Difference", "p", "Verdict"]
        yield Table(
            "comparisons", f"{primary} less each other model, {_on_what(run)}", [header, *rows]
        )
        if tests := records(run, "plain_t_tests"):
            rows = [[row["model"], p_value(row["auc"]), p_value(row["accuracy"])] for row in tests]
            caption = (
                "The plain paired t-test over splits, as papers publish it. Splits share training "
                "rows, so it finds too many differences, and no verdict here rests on it."
            )
            yield Table("plain_t_tests", caption, [["Against", "p, AUC", "p, accuracy"], *rows])


@attrs.frozen
class Contrasts(Section):
    """The differences that the recipe's `compare` names."""

    title: ClassVar = "Contrasts"
    order: ClassVar = 58

    def blocks(self, run: Run) -> Blocks:
        asked = [each for each in run.record.comparisons if each.asked]
        if asked:
            yield Paragraph(f"The recipe names these contrasts. {_DIRECTIONS}")
        for position, each in enumerate(asked, 1):
            verdict = f" By AUC: {each.verdict}." * bool(each.verdict)
            yield Table(
                f"contrast_{position}",
                f"{each.model} less {each.other}, {_on_what(run)}{verdict}",
                [["Metric", each.model, each.other, "Difference"], *map(_row, each.differences)],
            )


@attrs.frozen
class Differences(Section):
    """The primary model against each other one, in every metric that is compared."""

    title: ClassVar = "Differences between models"
    order: ClassVar = 145

    def blocks(self, run: Run) -> Blocks:
        primary = run.record.primary
        if rows := [
            [each.other, *_row(one)] for each in _with_the_primary(run) for one in each.differences
        ]:
            caption = f"{primary} less each other model, {_on_what(run)} {_DIRECTIONS}"
            yield Table(
                "differences",
                caption,
                [["Against", "Metric", primary, "The other", "Difference"], *rows],
            )
