"""The items of TRIPOD+AI (Collins et al. 2024), in our own words."""

from collections.abc import Mapping
from typing import ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.report import Paragraph, Table, is_blank
from diabfw_reports.prose.models import is_saved, parts_at
from diabfw_reports.prose.rows import rules_of
from diabfw_reports.sections.common import Blocks, primary_of, records
from diabfw_reports.sections.flow import has_telling_splits

REPORTED, IN_PART, AUTHORS, NOT_APPLICABLE = (
    "Reported",
    "In part",
    "For the author",
    "Does not apply",
)

_ITEMS = {
    "1": "A title that names the kind of study, the population and the outcome",
    "2": "A structured abstract",
    "3a": "The clinical setting, and why another model is needed",
    "3b": "Whom the model is for, who would use it, and where in care",
    "3c": "Known inequalities between groups in this condition",
    "4": "The aims",
    "5a": "Where the data came from, and whom they represent",
    "5b": "When they were collected",
    "6a": "The setting and its centres",
    "6b": "Who was eligible",
    "6c": "Treatments received, and how they were handled",
    "7": "Cleaning and quality checks",
    "8a": "The outcome, and how and when it was assessed",
    "8b": "Who judged the outcome, if that takes judgement",
    "8c": "Whether they were blind to the predictors",
    "9a": "Why these candidate predictors",
    "9b": "How and when each was measured",
    "9c": "Who judged the predictors, if that takes judgement",
    "10": "Whether the sample is large enough",
    "11": "Missing values",
    "12a": "How the data were divided",
    "12b": "How predictors were transformed",
    "12c": "The model, its tuning and its internal validation",
    "12d": "Differences between centres or other clusters",
    "12e": "Measures of performance",
    "12f": "Any updating of the model",
    "12g": "How predictions were made in the evaluation",
    "13": "Any handling of class imbalance, and recalibration after it",
    "14": "Steps taken for fairness",
    "15": "What the model outputs, and its threshold",
    "16": "How the development and evaluation data differ",
    "17": "Ethical approval and consent",
    "18a": "Funding",
    "18b": "Competing interests",
    "18c": "Where the protocol is",
    "18d": "Registration",
    "18e": "Access to the data",
    "18f": "Access to the code",
    "19": "The part that patients and the public played",
    "20a": "The flow of participants",
    "20b": "Their characteristics",
    "20c": "The evaluation data beside the development data",
    "21": "Participants and events in each analysis",
    "22": "The model in full, so that others can use it",
    "23a": "Performance with intervals, overall and in subgroups",
    "23b": "Performance across clusters",
    "24": "The results of any updating",
    "25": "What the results mean, fairness included",
    "26": "Limitations",
    "27a": "What to do with poor or missing inputs in use",
    "27b": "What users must know and do",
    "27c": "Next steps",
}


@attrs.frozen
class _Answer:
    needs: tuple[str, ...]
    """The blocks that hold it. With none, or if one is not on the page, the item is the
    author's."""
    lacking: str = ""
    """What the author must add even so."""
    also: tuple[str, ...] = ()


def _says_how_gaps_were_handled(run: Run, shown: Mapping[str, str]) -> bool:
    paths = (path for node in run.record.lineage(run.record.primary) for path in node.parts)
    names = {part.name for part in parts_at(run.record, paths) if part.package == "diabfw"}
    return "missing" not in shown or bool(names & {"impute", "regression"})


def _of_the_methods(run: Run, shown: Mapping[str, str]) -> dict[str, _Answer]:
    record = run.record
    gaps = "Why values were missing." if "missing" in shown else ""
    gaps += " How the model took them." * (not _says_how_gaps_were_handled(run, shown))
    return {
        "6b": _Answer(("Participants",) * bool(rules_of(run)), "Who could enter the table."),
        "7": _Answer(("findings",), "Any cleaning before the table was read."),
        "8a": _Answer(("Participants",), "How and when it was assessed."),
        "9a": _Answer(("Predictors",), "Why they were chosen."),
        "10": _Answer(("Sample size",), "How the size was arrived at."),
        "11": _Answer(("characteristics", "Preparation"), gaps, ("missing",)),
        "12a": _Answer(("Evaluation",)),
        "12b": _Answer(("Preparation", "Models")),
        "12c": _Answer(("Models", "Evaluation", "settings"), "Why this kind of model."),
        "12d": _Answer(("Statistics", "sites")),
        "12e": _Answer(("Statistics",), "Why these measures."),
        "12f": _Answer(("Risks and threshold", "The correction")),
        "12g": _Answer(("Evaluation", "Risks and threshold"), also=("section equations",)),
        "13": _Answer(
            ("Resampling", "Risks and threshold"),
            "Why." * any(p.kind == "resampler" for p in record.parts),
            ("resampling",),
        ),
        "14": _Answer(("subgroups",), "What was done about any differences."),
        "15": _Answer(("Risks and threshold",), "Why this threshold."),
        "16": _Answer(("cohorts",), "Differences in setting, eligibility and measurement."),
    }


def _of_the_results(run: Run, shown: Mapping[str, str]) -> dict[str, _Answer]:
    record, has_ends = (
        run.record,
        any(each.low is not None for each in primary_of(run).metrics.values()),
    )
    has_equation = any(row["model"] == record.primary for row in records(run, "equations"))
    has_subgroups = any(not is_blank(row["low"]) for row in records(run, "subgroups"))
    has_counts = record.splits[0].test_cases is not None and not has_telling_splits(run)
    answers = {
        "20a": _Answer(
            ("flow",), "Anyone excluded before the table was made.", ("section incidence",)
        ),
        "20b": _Answer(("characteristics",), also=("missing", "section incidence")),
        "20c": _Answer(("cohorts",)),
        "21": _Answer(("flow",), "The counts in each split." * (not has_counts), ("splits",)),
        "22": _Answer(("section equations",) * has_equation),
        "23a": _Answer(
            ("section models",) * has_ends,
            "Performance in subgroups." * (not has_subgroups),
            ("subgroups",) * has_subgroups,
        ),
        "23b": _Answer(("sites",)),
        "24": _Answer(("The correction", "development_and_validation")),
    }
    if is_saved(record) and not has_equation:
        answers["22"] = _Answer(("Models",), "How others can get the saved model, model.diabfw.")
    return answers


def _not_applicable(run: Run) -> dict[str, str]:
    if not run.record.validation:
        return dict.fromkeys(
            ("12f", "24", "20c"), "The model was developed here, with no second cohort."
        )
    found = dict.fromkeys(("9a", "12b", "12c"), "The model was developed in another study.")
    is_updated = any(finding.code == "model-recalibrated" for finding in run.record.findings)
    return found | dict.fromkeys(("12f", "24") * (not is_updated), "The model was not updated.")


@attrs.frozen
class Tripod(Section):
    """Each reporting item, with its place on the page or what the author must write."""

    title: ClassVar = "TRIPOD+AI"
    order: ClassVar = 170

    def blocks(self, run: Run) -> Blocks:
        return self.blocks_after(run, {})

    def blocks_after(self, run: Run, shown: Mapping[str, str]) -> Blocks:
        answers, exempt = (
            _of_the_methods(run, shown) | _of_the_results(run, shown),
            _not_applicable(run),
        )
        rows = [["Item", "Topic", "Status", "Where", "Left to write"]]
        for item, topic in _ITEMS.items():
            answer = answers.get(item, _Answer(()))
            if item in exempt:
                rows.append([item, topic, NOT_APPLICABLE, exempt[item], ""])
            elif not answer.needs or not shown.keys() >= set(answer.needs):
                rows.append([item, topic, AUTHORS, "", ""])
            else:
                places = "; ".join(
                    shown[name] for name in (*answer.needs, *answer.also) if name in shown
                )
                rows.append(
                    [
                        item,
                        topic,
                        IN_PART if answer.lacking else REPORTED,
                        places,
                        answer.lacking.strip(),
                    ]
                )
        yield Paragraph(
            "The items are paraphrased. Submit the official checklist, with these as notes for it."
        )
        yield Table("tripod_ai", "The TRIPOD+AI checklist.", rows)
