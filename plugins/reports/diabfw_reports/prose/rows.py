"""Who was studied, and how the rows were divided."""

from collections.abc import Iterator

from diabfw import Run
from diabfw_kit.evaluating import evaluation_in_words
from diabfw_kit.gate.counts import is_few, without_small_counts
from diabfw_kit.report import count
from diabfw_kit.wording import listed
from diabfw_reports.sections.common import finding_of, primary_of, used_at
from diabfw_reports.sections.flow import real_rows
from diabfw_reports.sections.validation import development_of, history_in_words

_LONGEST_LIST = 500
_KEPT_TOGETHER = {
    "repeated-identifier": "shared an identifier",
    "repeated-rows": "repeated one another's predictors",
    "alike-rows": "were far more alike than strangers",
}


def rules_of(run: Run) -> list[str]:
    return [step.label for step in run.record.data.flow if ": " in step.label]


def participants(run: Run) -> Iterator[str]:
    data, real = run.record.data, real_rows(run.record)
    if development := development_of(run):
        yield history_in_words(development)
    whose = "validation cohort" if run.record.validation else "data"
    yield f"The {whose} came from {data.source}." * bool(data.source)
    if rules := rules_of(run):
        yield (
            f"Rows were eligible by {'these rules' if rules[1:] else 'this rule'}: "
            f"{'; '.join(rules)}."
        )
    yield (
        f"We analysed {count(real.rows)} rows, of which {count(real.cases)} were cases "
        f"({data.positive})."
    )
    if survey := data.survey:
        units = f"{survey.units:,} sampling units in " if survey.units else ""
        if units or survey.strata > 1:
            yield (
                f"They lay in {units}{survey.strata:,} "
                f"{'strata' if survey.strata > 1 else 'stratum'}."
            )
        if survey.total:
            fits = "every fit and " * (run.record.validation is None)
            yield (
                f"Their sampling weights, which add up to {survey.total:,.0f}, entered "
                f"{fits}every metric."
            )
    if followed := data.follow_up:
        if followed.competing_by_horizon:
            given = used_at(run, "data")[1].get("competing") or ()
            labels = listed(map(str, given if isinstance(given, list | tuple) else [given]))
            named = f" ({labels})" * bool(labels)
            yield f"A row with a competing event{named} before the horizon was a non-case."
        yield without_small_counts(followed.censoring)
        if run.record.validation is None and followed.censored_early:
            yield "The weights for fitting were estimated from the training rows alone."


def predictors(run: Run) -> Iterator[str]:
    names, record = run.record.data.predictors, run.record
    if any(part.path.startswith("leaks.") and part.kind != "resampler" for part in record.parts):
        yield f"After the protocol's steps on the whole table, there were {len(names):,} columns."
    else:
        kind = "" if record.validation else "candidate "
        many = (
            f"There were {len(names):,} {kind}predictors"
            if names[1:]
            else f"There was one {kind}predictor"
        )
        named = listed(names)
        yield f"{many}: {named}." if len(named) <= _LONGEST_LIST else f"{many}."


def sample_size(run: Run) -> Iterator[str]:
    if any(part.kind == "audit" and part.name == "sample_size" for part in run.record.parts):
        verb = "was smaller than" if finding_of(run, "too-few-cases") else "was as large as"
        yield (
            f"The sample {verb} Riley's criteria ask, for a model that explains 15% of what it "
            "could, with one parameter for each number and each further level."
        )


def _groups(run: Run) -> Iterator[str]:
    record, data = run.record, run.record.data
    reasons = [f"had the same value of {data.group}"] * bool(data.group)
    reasons += [text for code, text in _KEPT_TOGETHER.items() if finding_of(run, code)]
    joined = real_rows(record).rows - data.patients
    if reasons or (joined and not data.before_split):
        which = f"Rows that {' or '.join(reasons)}" if reasons else "Rows that the dataset links"
        number = f", which made {data.patients:,} groups" * (
            not is_few(joined) and not data.before_split
        )
        apart = " No group was divided between training and test rows." * (not record.validation)
        yield f"{which} were taken together{number}.{apart}"
    elif record.protocol == "as-published":
        yield "No rows were kept together as one patient's."
    else:
        yield "Each row was taken to be a different patient."
    if data.survey and data.survey.units and not record.validation:
        yield "No sampling unit was divided between training and test rows."
    if any(each.after.made_up for each in data.before_split):
        yield "A made-up row could fall on the other side from the rows that it was made from."


def evaluation(run: Run) -> Iterator[str]:
    record, part = run.record, run.record.part("evaluation")
    if record.validation:
        yield (
            f"This was {'an' if record.validation.external else 'a'} {record.validation.label}: "
            "the saved model scored every row, unchanged."
        )
        yield "No sign was found of patients in both cohorts." * bool(record.validation.external)
        yield finding_of(run, "rows-shared-with-training")
        yield (
            finding_of(run, "overlap-not-checked")
            and "Overlap with the development cohort could not be checked."
        )
        yield finding_of(run, "comparators")
    else:
        yield f"Performance was estimated by {evaluation_in_words(record)}."
        yield (
            part.description
            if part and (part.name != "bootstrap" or primary_of(run).optimism)
            else ""
        )
        if names := [name for name, model in record.models.items() if model.note]:
            yield (
                f"For {listed(names)} the bootstrap understated the optimism, so "
                "cross-validation's figures are reported."
            )
    yield from _groups(run)
    if record.protocol == "as-published":
        yield (
            f"The run followed a published protocol. {' '.join(record.departures.applied.values())}"
        )
