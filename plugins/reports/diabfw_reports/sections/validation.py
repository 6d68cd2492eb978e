"""A validation beside the study that its model came from."""

from typing import Any, ClassVar

import attrs

from diabfw import DataSummary, Development, Run, Section
from diabfw_kit.gate.counts import WITHHELD
from diabfw_kit.report import (
    Listing,
    Paragraph,
    Table,
    count,
    is_blank,
    metric_in_text,
    metric_name,
    number,
    rounded,
    with_interval,
)
from diabfw_kit.wording import listed
from diabfw_reports.sections.common import Blocks, finding_of, primary_of, records, used_at

_HEADLINE = ("calibration_intercept", "calibration_slope", "brier")


def development_of(run: Run) -> Development | None:
    return run.record.validation.development if run.record.validation else None


def cohort_in_words(data: DataSummary) -> str:
    return (
        f"{data.source}, " * bool(data.source)
        + f"{count(data.rows)} rows with {count(data.cases)} cases"
    )


def history_in_words(development: Development) -> str:
    first, *later = map(cohort_in_words, development.cohorts)
    again = f", and its risks were later recalibrated on another cohort ({'; '.join(later)})"
    return f"The model was built on the development cohort ({first}){again * bool(later)}."


def development_in_words(run: Run) -> str:
    if not (development := development_of(run)):
        return ""
    auc, how = (
        development.metrics.get("auc"),
        f" by {development.evaluation}" * bool(development.evaluation),
    )
    there = (
        f" In the development cohort its AUC was {with_interval(auc)}{how}."
        if auc and auc.value
        else ""
    )
    return history_in_words(development) + there


def recalibration_in_words(run: Run) -> str:
    if not (found := run.record.recalibration):
        return finding_of(run, "model-recalibrated") * bool(run.record.validation)
    after = [
        f"the {metric_in_text(name)} is {with_interval(each, 3 if name == 'brier' else 2)}"
        for name in _HEADLINE
        if (each := found.metrics.get(name)) and each.value is not None
    ]
    text = "A second model was then saved, with its risks recalibrated to the validation cohort."
    crossed = (
        f" After that, by {found.folds}-fold cross-validation in that cohort, {listed(after)}."
    )
    return f"{text}{crossed * bool(after)} Every other figure is from before recalibration."


def _correction(run: Run) -> Blocks:
    if not (found := run.record.recalibration):
        return
    part, terms = run.record.part("calibration"), dict[str, Any](found.correction)
    sentences = [part.description.replace("held-out", "the validation cohort's")] if part else []
    if used_at(run, "calibration")[0] == "platt":
        sentences.append(
            f"For a score s, the new log-odds are {terms['intercept']:.4f} + {terms['slope']:.4f} "
            "\N{MULTIPLICATION SIGN} log((s + 0.001) / (1.001 - s)). The score is the saved "
            "model's risk without any earlier recalibration or correction to a prevalence."
        )
    if factor := terms.get("odds_factor"):
        sentences.append(f"The odds are then multiplied by {factor:.4g}, for the prevalence.")
    sentences.append(f"The recalibrated model's cut-off is {found.cutoff}.")
    yield Paragraph(" ".join(sentences), heading="The correction")
    if found.equation:
        yield Paragraph("This is the recalibrated model in full.")
        yield Listing(found.equation)


@attrs.frozen
class Validation(Section):
    """The saved model's metrics in development, in validation, and after any recalibration."""

    title: ClassVar = "Development and validation"
    order: ClassVar = 48

    def blocks(self, run: Run) -> Blocks:
        if not (development := development_of(run)):
            return
        record, how = run.record, f", by {development.evaluation}" * bool(development.evaluation)
        columns = {"Development": development.metrics, "Validation": primary_of(run).metrics}
        caption = (
            f"{record.primary} in the development cohort "
            f"({cohort_in_words(development.cohorts[0])}{how}), "
            f"and as saved in the validation cohort ({cohort_in_words(record.data)}), with 95% "
            "intervals."
        )
        caption += " The first column is from before the model's earlier recalibration." * bool(
            development.cohorts[1:]
        )
        if found := record.recalibration:
            columns["Validation, recalibrated"] = found.metrics
            caption += (
                f" The last column is by {found.folds}-fold cross-validation of the correction."
            )
        rows = [
            [
                metric_name(name),
                *(with_interval(each[name]) if name in each else "" for each in columns.values()),
            ]
            for name in primary_of(run).metrics
        ]
        yield Table("development_and_validation", caption, [["Metric", *columns], *rows])
        yield from _correction(run)


def _summary(row: dict[str, Any], side: str) -> str:
    if is_blank(row[side]):
        return WITHHELD
    return (
        f"{row[side]:.1%}"
        if row["kind"] == "share"
        else f"{rounded(row[side])} ({rounded(row[f'{side}_sd'])})"
    )


@attrs.frozen
class TwoCohorts(Section):
    """For a validation, the cohort that the model was built on beside the new one."""

    title: ClassVar = "The two cohorts"
    order: ClassVar = 40

    def blocks(self, run: Run) -> Blocks:
        sides = ("built", "new")
        rows = [
            [
                row["variable"],
                *(_summary(row, side) for side in sides),
                number(row["difference"], 2),
                *(
                    WITHHELD if is_blank(gaps := row[f"{side}_missing"]) else f"{gaps:.0%}"
                    for side in sides
                ),
            ]
            for row in records(run, "cohorts")
        ]
        if rows:
            header = ["Variable", "Development", "Validation", "Standardised difference"]
            header += ["Missing in development", "Missing in validation"]
            development, named = development_of(run), ""
            if development:
                built, new = map(cohort_in_words, (development.cohorts[0], run.record.data))
                named = f"The development cohort ({built}) and the validation cohort ({new}). "
            caption = f"{named}Mean (standard deviation), or share of those with a value."
            caption += " Only the share of cases is weighted." * (
                run.record.data.weighted_share is not None
            )
            yield Table("cohorts", caption, [header, *rows])
