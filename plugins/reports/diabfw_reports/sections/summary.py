"""The page's opening sentences."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import ClassVar

import attrs

from diabfw import Counts, Estimate, Run, Section
from diabfw_kit.evaluating import evaluation_in_words
from diabfw_kit.frames import LOGISTIC, SMALLEST_CELL
from diabfw_kit.gate.counts import without_small_counts
from diabfw_kit.report import (
    Paragraph,
    count,
    metric_in_text,
    number,
    with_interval,
    with_percent_interval,
)
from diabfw_kit.wording import percent, years
from diabfw_reports.sections.common import (
    Blocks,
    estimate_in,
    primary_of,
    records,
    splits_in_a_word,
    threshold_in_words,
    unlike_the_final_fit,
    weighted_by,
)
from diabfw_reports.sections.comparisons import auc_of, shown_difference
from diabfw_reports.sections.sites import sites_in_words
from diabfw_reports.sections.validation import development_in_words, recalibration_in_words

_WARNINGS = (
    "as-published",
    "earlier-release",
    "rows-shared-with-training",
    "overlap-not-checked",
    "rows-refused",
    "rule-not-applied",
    "prevalence-kept",
    "model-not-saved",
    "analysis-failed",
    "too-good",
    "weights-bounded",
    "weights-not-used",
    "competing-events-differ",
)
_AGAINST_BASELINE = {"better": "beats", "worse": "does worse than"}
# Each metric, its value where risks are true, and what a lower and a higher one say of them.
_CALIBRATION = (
    ("calibration_intercept", 0, "too high", "too low"),
    ("calibration_slope", 1, "too extreme", "too close together"),
)


def calibration_in_words(metrics: Mapping[str, Estimate]) -> Iterator[str]:
    """Each fault stands beside the figure that shows it."""
    faults, sound = [], []
    for name, ideal, if_lower, if_higher in _CALIBRATION:
        found = metrics.get(name)
        if found and found.low is not None and found.high is not None:
            figure = f"the {metric_in_text(name)} is {with_interval(found, 2)}"
            if found.low <= ideal <= found.high:
                sound.append(figure)
            else:
                faults.append(
                    f"Its risks are {if_lower if found.high < ideal else if_higher}: {figure}."
                )
    yield from faults
    if sound and faults:
        yield f"{sound[0][0].upper()}{sound[0][1:]}."
    elif sound:
        yield f"Its risks show no clear miscalibration: {', and '.join(sound)}."


def _whose_figure(run: Run) -> str:
    record = run.record
    tested = record.tested or Counts(0, 0)
    rows, cases = count(tested.rows), f"{count(tested.cases)} cases ({record.data.positive})"
    if not tested.rows:
        return "In the held-out rows"
    if record.validation:
        source = f", {record.data.source}," if record.data.source else ""
        return f"In the validation cohort{source} of {rows} rows with {cases}"
    made_up = f" ({tested.made_up:,} of the rows were made up by resampling)" * bool(tested.made_up)
    if tested.rows == record.data.rows:
        return f"In {rows} rows with {cases}{made_up}"
    ever = " in some repeat" * (len({split.repeat for split in record.splits}) > 1)
    return f"In the {rows} rows that were held out{ever}, with {cases}{made_up}"


def performance_in_words(run: Run) -> str:
    record, metrics = run.record, primary_of(run).metrics
    tested = record.tested or Counts(0, 0)
    known = {name: found for name, found in metrics.items() if found.value is not None}
    model = "the saved model" if record.validation else "the primary model"
    opening = f"{_whose_figure(run)}, {model}, {record.primary},"
    if tested.rows and min(tested.cases, tested.rows - tested.cases) < SMALLEST_CELL:
        return f"{opening} cannot be judged: that needs {SMALLEST_CELL} or more of each class."
    if not (first := "auc" if "auc" in known else next(iter(known), None)):
        return f"{opening} has no figure, since {next(iter(metrics.values())).reason}."
    figure = "an AUC of" if first == "auc" else f"a value for {metric_in_text(first)} of"
    how = evaluation_in_words(record)
    if primary_of(run).optimism and first not in primary_of(run).optimism:
        how = "cross-validation"
    sentences = [f"{opening} has {figure} {with_interval(known[first])} by {how}."]
    sentences += [f"That is {known[first].note.replace('folds', splits_in_a_word(run))}."] * bool(
        known[first].note
    )
    sentences += ["Ranges are 95% intervals."] * (known[first].low is not None)
    sentences += sites_in_words(run)
    if "sensitivity" in known and "specificity" in known:
        sentences.append(
            f"With its threshold {threshold_in_words(run)}, it finds "
            f"{known['sensitivity'].value:.0%} of cases and clears "
            f"{known['specificity'].value:.0%} of the others."
        )
    sentences += calibration_in_words(metrics)
    if not record.validation and any(f.code == "model-recalibrated" for f in record.findings):
        sentences.append(
            "The model that was saved is recalibrated; these figures are from before that."
        )
    return " ".join(filter(None, [*sentences, unlike_the_final_fit(run)]))


def _against_the_baseline(run: Run) -> Iterator[str]:
    record = run.record
    for each in [c for c in record.comparisons if c.other == LOGISTIC and auc_of(c)]:
        baseline = next(b.description for b in record.baselines if b.name == LOGISTIC)
        if each.verdict == "the same":
            yield f"It ranks the held-out rows just as the baseline does, which is {baseline}."
            continue
        ours, theirs, difference = shown_difference(each.differences[0])
        verb = _AGAINST_BASELINE.get(each.verdict, "cannot be told apart from")
        crossed = "cross-validated " * bool(primary_of(run).optimism)
        yield (
            f"It {verb} the baseline, {baseline}: their {crossed}AUCs are {ours} and {theirs}, "
            f"and the difference is {difference}."
        )


def _the_best(run: Run) -> Iterator[str]:
    aucs = {
        name: auc
        for name, model in run.record.models.items()
        if "auc" in model.metrics and (auc := model.metrics["auc"].value) is not None
    }
    best = max(aucs, key=aucs.__getitem__, default=run.record.primary)
    if number(aucs.get(best)) != number(aucs.get(run.record.primary)):
        yield (
            f"The highest AUC of the {len(aucs)} models is that of {best}, {aucs[best]:.3f}, but "
            "the best of several tends to look better than it is."
        )


@attrs.frozen
class Summary(Section):
    """How good the primary model is, whether it beats the baseline, and what the audit found."""

    title: ClassVar = "Summary"
    order: ClassVar = 10

    def blocks(self, run: Run) -> Blocks:
        record, findings = run.record, run.record.findings
        warnings = [each.message for each in findings if each.allowed or each.code in _WARNINGS]
        yield from (
            Paragraph(without_small_counts(m), warning=True) for m in dict.fromkeys(warnings)
        )
        yield Paragraph(performance_in_words(run))
        for share in records(run, "share_of_cases") if (weights := weighted_by(run)) else ():
            followed = record.data.follow_up
            what = f"risk within {years(followed.horizon)}" if followed else "share of cases"
            yield Paragraph(
                f"The metrics are weighted {weights}. So weighted, the cohort's observed {what} is "
                f"{with_percent_interval(estimate_in(share))}."
            )
        if prevalence := record.data.prevalence:
            yield Paragraph(f"The metrics are weighted to a prevalence of {percent(prevalence)}.")
        others = " ".join([*_against_the_baseline(run), *_the_best(run)])
        yield from map(
            Paragraph,
            filter(None, [development_in_words(run), recalibration_in_words(run), others]),
        )
        counts = Counter(
            finding.code.replace("-", " ")
            for finding in findings
            if finding.code not in ("model-recalibrated", "metric-from-some-folds")
        )
        if listed := ", ".join(f"{code} ({n})" if n > 1 else code for code, n in counts.items()):
            yield Paragraph(f"The audit and the run noted: {listed}. See Findings.")
        elif any(part.kind == "audit" for part in record.parts):
            yield Paragraph("The audit found nothing to report.")
