"""Drafts a recipe: loads the table as a run would, audits it, and writes down what was found."""

import re
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

import diabfw
from diabfw import Cohort, DataRequest, Finding, InputError
from diabfw_datasets.drafting.columns import draft_variable, plausible_range
from diabfw_datasets.table import OwnTable
from diabfw_kit.tables import words
from diabfw_kit.tables.cells import Style
from diabfw_kit.tables.codes import is_spelt_like_a_code, is_surely_a_code
from diabfw_kit.tables.cohorts import LEFT_OUT, build_cohort
from diabfw_kit.tables.reader import Reader
from diabfw_kit.tables.units import guess_quantity, possible_range
from diabfw_kit.toml_text import toml
from diabfw_kit.wording import listing

_MOST_LABELS = 10
_USELESS = ("nearly-empty", "constant")
_ROLES = {
    "follow-up-time": "time",
    "survey-weights": "weights",
    "survey-strata": "strata",
    "survey-clusters": "clusters",
}
# The diagnostic cut-offs, in the usual unit and in the other, which a median above the third shows.
_CUT_OFFS = {"hba1c": (6.5, 48, 20), "glucose": (7.0, 126, 30)}


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml(name)


def _comment(text: str) -> str:
    plain = "".join(char if char.isprintable() else " " for char in text)
    return textwrap.fill(plain, 100, initial_indent="# ", subsequent_indent="# ")


def _in_expression(header: str) -> str:
    return header if re.fullmatch(r"[A-Z]\w*|[a-z]\w{5,}", header) else f"`{header}`"


def _is_no_answer(level: str) -> bool:
    text = words.label(level)
    return is_spelt_like_a_code(text) or text in words.MISSING_AMONG_NUMBERS


def _are_missing(finding: Finding, cohort: Cohort) -> bool:
    """Whether no patient could have these values. Any others are only asked about."""
    values, unit = cohort.predictors[finding.column], cohort.predictors.column(finding.column).unit
    low, high = possible_range(finding.column, unit, values[values > 0]) or (-np.inf, np.inf)
    return all(is_surely_a_code(value) or not low <= value <= high for value in finding.values)


class Draft:
    def __init__(self, file: Path, given: dict[str, Any]) -> None:
        self._data: dict[str, Any] = {"path": str(file.resolve()), **given}
        self._title = f"A study of {file.name}"
        self._outcome_notes: list[str] = []
        self._questions: list[str] = []
        raw = diabfw.structure(OwnTable, self._data).read(DataRequest())
        self._read = Reader(raw, {}, Style())
        self._target = self._data["target"] = raw.header(given["target"])
        if "group" in given:
            self._data["group"] = raw.header(given["group"])
        provisional = self._settle_outcome()

        headers = [h for h in raw.columns if h not in (self._target, self._data.get("group"))]
        drafted = {header: draft_variable(self._read, header) for header in headers}
        self._variables = {
            name: entry for name, entry in drafted.items() if isinstance(entry, dict)
        }
        self._left_out = {name: f"{why}." for name, why in drafted.items() if isinstance(why, str)}
        self._notes: dict[str, str] = {}
        self._order = headers
        self.wants_prevalence = False
        self._roles: dict[str, str] = {}
        self._stops: list[str] = []
        # Leaving a column out can bring another to light.
        before = None
        while before != len(self._left_out):
            before = len(self._left_out)
            self._audit(provisional, file)
        self._ask_about_codes()

    def _settle_outcome(self) -> dict[str, Any]:
        """Fill in the outcome where it is plain, and ask where not. Returns one for the audit."""
        labels, data = self._read.labels(self._target), self._data
        counts = np.bincount(labels.values[~np.isnan(labels.values)].astype(int), minlength=1)
        levels = [
            labels.levels[code] for code in np.argsort(-counts, kind="stable")[: len(labels.levels)]
        ]
        if len(levels) > _MOST_LABELS and self._read(self._target).kind == "number":
            return self._threshold_outcome()
        tally = ", ".join(
            f"{level!r} ({count:,})"
            for level, count in zip(levels[:_MOST_LABELS], -np.sort(-counts), strict=False)
        )
        self._outcome_notes.append(_comment(f"Its labels: {tally}."))
        yes, no = (
            [each for each in levels if words.label(each) in spellings]
            for spellings in (words.YES, words.NO)
        )
        if "positive" not in data and yes and no:
            data["positive"] = yes[0]
        code = labels.code_of(data.get("positive", ""))
        answers = [level for level in levels if not _is_no_answer(level)]
        answers = answers if len(answers) >= 2 else levels
        case = labels.levels[code] if code is not None else answers[-1] if answers else ""
        if "positive" not in data:
            self._ask(f"which label of {self._target!r} marks a case?", f"positive = {toml(case)}")
        others = [level for level in levels if level != case]
        if len(others) > 1:
            real = [level for level in others if level in answers][:_MOST_LABELS]
            kept = [case, *real] if len(real) < len(others) else [case, (no or real)[0]]
            rule = f"{_in_expression(self._target)} in {kept!r}"
            self._ask(
                f"{self._target!r} has {len(levels)} labels; count the rest as non-cases, or "
                "leave some out.",
                f"negative = {toml(real)}",
                f"include.clear_outcome = {toml(rule)}",
            )
        return {"target": self._target, "positive": data.get("positive", case), "negative": others}

    def _threshold_outcome(self) -> dict[str, Any]:
        values = self._read(self._target).values
        del self._data["target"]
        self._data.pop("positive", None)
        cuts = _CUT_OFFS.get(guess_quantity(self._target) or "")
        cut = (
            cuts[int(np.nanmedian(values) > cuts[2])]
            if cuts
            else float(np.nanquantile(values, 0.8))
        )
        outcome = {"outcome": f"{_in_expression(self._target)} >= {cut:g}"}
        if cuts:
            self._data |= outcome
            self._outcome_notes.append(
                _comment("That is the usual diagnostic cut-off; check that it is yours.")
            )
        else:
            self._ask(
                f"{self._target!r} is a measurement; which values make a case?",
                f"outcome = {toml(outcome['outcome'])}",
            )
        return outcome

    def _ask(self, question: str, *answers: str) -> None:
        self._questions.append(question)
        self._outcome_notes += [
            _comment(f"TO DECIDE: {question}"),
            *(f"# {answer}" for answer in answers),
        ]

    def _audit(self, outcome: dict[str, Any], file: Path) -> None:
        options = {k: v for k, v in self._data.items() if k not in ("target", "positive")}
        variables = {n: entry for n, entry in self._variables.items() if n not in self._left_out}
        if not variables:
            raise InputError(f"{file.name} has no column to predict from", *self._left_out.values())
        # Codes are read as numbers here, so that strata and codes for missing show.
        variables |= {name: {} for name in variables if self._has_codes(name)}
        dataset = diabfw.structure(OwnTable, options | outcome | {"variables": variables})
        cohort = build_cohort(dataset, self._read.raw, DataRequest())
        for name, code in cohort.left_out.items():
            self._left_out[name] = f"Columns are left out where {LEFT_OUT[code]}."
            self._roles |= {name: _ROLES[code]} if code in _ROLES else {}
        if cohort.outcome.min() < cohort.outcome.max() and cohort.predictors.columns:
            audits = [diabfw.component(diabfw.Audit, name) for name in diabfw.defaults().audits]
            for audit in audits:
                cohort = audit.group(cohort)
            for audit in audits:
                cohort = cohort.noting(*audit.examine(cohort))
        self._stops = [each.message for each in cohort.findings if each.stops and not each.column]
        for finding in cohort.findings:
            self._heed(finding, cohort)
        self._add_ranges(cohort)

    def _has_codes(self, name: str) -> bool:
        return isinstance(self._variables[name].get("levels", [""])[0], int)

    def _ask_about_codes(self) -> None:
        coded = [n for n in self._variables if n not in self._left_out and self._has_codes(n)]
        for name in coded:
            question = "TO DECIDE: do these codes have an order? If so, write {} for a number."
            self._notes[name] = f"{question} {self._notes.get(name, '')}".strip()
        if coded:
            listed = listing(list(map(repr, coded)))
            self._questions.append(f"do the codes of {listed} have an order, or mean no answer?")

    def _heed(self, finding: Finding, cohort: Cohort) -> None:
        name = finding.column
        if name and (finding.stops or finding.code in _USELESS):
            self._left_out.setdefault(name, finding.message.replace("; drop it", ""))
        elif finding.values and not self._has_codes(name) and _are_missing(finding, cohort):
            self._variables[name].setdefault("missing", []).extend(
                int(v) if v.is_integer() else v for v in finding.values
            )
            self._notes[name] = "Check that these values mean missing: they lie far from the rest."
        elif name:
            self._notes[name] = finding.message
        self.wants_prevalence |= finding.code == "balanced-classes"

    def _add_ranges(self, cohort: Cohort) -> None:
        for name in cohort.predictors.names:
            entry, values = self._variables[name], cohort.predictors[name]
            values = values[~np.isin(values, entry.get("missing", []))]
            if bounds := plausible_range(name, entry.get("unit", ""), values):
                entry["range"] = bounds

    def give_prevalence(self, prevalence: float) -> None:
        self._data["prevalence"], self.wants_prevalence = prevalence, False

    def questions(self) -> list[str]:
        rate = "exactly half of the rows are cases; what is the prevalence in the population?"
        return self._questions + self._stops + [rate] * self.wants_prevalence

    def text(self) -> str:
        lines = [
            "# A draft by `diabfw init`. Read it, edit it, then use `diabfw check` and `diabfw "
            "run`.",
            f"title = {toml(self._title)}",
            'extends = "screening" # The recommended models.',
            "",
            "[decision]",
            "sensitivity = 0.8 # The threshold is chosen, inside the training rows, to find this "
            "share of cases.",
            "",
            "[data]",
            'use = "table"',
            *(f"{key} = {toml(value)}" for key, value in self._data.items()),
            *self._outcome_notes,
            *(_comment(f"TO DECIDE: the run will stop. {why}") for why in self._stops),
        ]
        if self._roles:
            lines.append("# These columns have another role, which a run cannot use yet:")
            lines += [f"# {role} = {toml(name)}" for name, role in self._roles.items()]
        if self.wants_prevalence:
            lines += [
                _comment(f"TO DECIDE: {self.questions()[-1]} Without it, risks are too high."),
                "# prevalence = 0.1",
            ]
        lines += [
            "# Named rules say who is eligible, and the report counts the rows that each leaves:",
            '# include.adults = "age >= 18"',
            "",
            "# Only these reach a model. Keep just what is known at the moment of prediction.",
            "# A variable may also have column, column_unit, recode or formula.",
            "[data.variables]",
        ]
        for name in self._order:
            if name not in self._left_out:
                lines += [_comment(self._notes[name])] if name in self._notes else []
                lines.append(f"{_key(name)} = {toml(self._variables[name])}")
        if self._left_out:
            lines += [
                "",
                "# Left out. To use one that gives the outcome away, also list it in allow under "
                "[data].",
            ]
        for name in self._order:
            if name in self._left_out:
                lines += [
                    "#",
                    _comment(self._left_out[name]),
                    f"# {_key(name)} = {toml(self._variables.get(name, {}))}",
                ]
        return "\n".join([*lines, ""])
