"""Drafts a recipe: loads the table as a run would, audits it, and writes down what was found."""

import re
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

import diabfw
from diabfw import Cohort, DataRequest, Finding, InputError
from diabfw_datasets.drafting import roles
from diabfw_datasets.drafting.columns import draft_variable, plausible_range
from diabfw_datasets.table import OwnTable
from diabfw_kit.tables import words
from diabfw_kit.tables.cells import Style
from diabfw_kit.tables.codes import is_spelt_like_a_code, is_surely_a_code
from diabfw_kit.tables.cohorts import LEFT_OUT, ROLES, build_cohort
from diabfw_kit.tables.expressions import quoted
from diabfw_kit.tables.reader import Reader
from diabfw_kit.tables.units import DIAGNOSTIC, guess_quantity, possible_range
from diabfw_kit.toml_text import toml
from diabfw_kit.wording import listing

_MOST_LABELS = 10
_USELESS = ("nearly-empty", "constant")


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml(name)


def _comment(text: str) -> str:
    plain = "".join(char if char.isprintable() else " " for char in text)
    return textwrap.fill(plain, 100, initial_indent="# ", subsequent_indent="# ")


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
        reading = {key: value for key, value in self._data.items() if key not in roles.OF_FOLLOW_UP}
        raw = diabfw.structure(OwnTable, reading).read(DataRequest())
        self._read = Reader(raw, {}, Style())
        self._target = self._data["target"] = raw.header(given["target"])
        named = given.keys() & {"group", "weights", "strata", "clusters"}
        self._data |= {key: raw.header(given[key]) for key in named}
        self._case, self._others, self._real = "", list[str](), list[str]()
        provisional = self._settle_outcome()

        headers = [h for h in raw.columns if h not in (self._target, *map(self._data.get, named))]
        drafted = {header: draft_variable(self._read, header) for header in headers}
        self._variables = {
            name: entry for name, entry in drafted.items() if isinstance(entry, dict)
        }
        self._left_out = {name: f"{why}." for name, why in drafted.items() if isinstance(why, str)}
        self._notes: dict[str, str] = {}
        self._order = headers
        self.wants_prevalence = False
        self._roles: dict[str, list[str]] = {}
        self._stops: list[str] = []
        self._rules: dict[str, str] | None = None
        # Leaving a column out can bring another to light.
        before = None
        while before != len(self._left_out):
            before = len(self._left_out)
            self._audit(provisional, file)
        if self._settle_roles(provisional):
            self._audit(provisional, file)
        self._ask_about_labels()
        self._ask_about_codes()

    def _settle_outcome(self) -> dict[str, Any]:
        """Fill in the outcome where it is plain, and ask where not. Returns one for the audit."""
        labels, data = self._read.labels(self._target), self._data
        if self._read(self._target).kind == "date":
            del data["target"]
            data["outcome"] = f"not missing({quoted(self._target)})"
            return {"outcome": data["outcome"]}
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
        self._case, self._others = case, others
        self._real = [level for level in others if level in answers][:_MOST_LABELS]
        return {"target": self._target, "positive": data.get("positive", case), "negative": others}

    def _ask_about_labels(self) -> None:
        labels = self._read.labels(self._target)
        placed = {
            labels.code_of(each)
            for key in ("negative", "competing")
            for each in np.ravel(self._data.get(key, ()))
        }
        left = [level for level in self._others if labels.code_of(level) not in placed]
        if len(left) <= ("negative" not in self._data):
            return
        real = [level for level in self._real if level in left]
        plain = [level for level in real if words.label(level) in words.NO]
        kept = real if len(real) < len(left) else (plain or real)[:1]
        kept = [self._case, *kept, *(level for level in self._others if level not in left)]
        competes = " An event that rules a case out, as death does, belongs in competing."
        self._ask(
            f"{self._target!r} has {len(self._others) + 1} labels; count the rest as non-cases, or "
            f"leave some out.{competes * ('time' in self._data)}",
            f"negative = {toml(real)}",
            f"include.clear_outcome = {toml(f'{quoted(self._target)} in {kept!r}')}",
        )

    def _settle_roles(self, outcome: dict[str, Any]) -> bool:
        """Put any survey design and follow-up to use. Returns whether there is follow-up."""
        for key in ("weights", "strata", "clusters"):
            if key not in self._data and (names := self._roles.get(key)):
                self._data[key] = names[0]
                if names[1:]:
                    self._ask(
                        f"which of {listing(list(map(repr, names)))} holds this study's {key}?"
                    )
        cohort = self._cohort(outcome, self._kept_variables())
        drafted = roles.draft_follow_up(
            self._read, self._data, cohort, self._roles.get("time", []), self._others
        )
        self._data |= drafted.keys
        for question in drafted.questions:
            self._ask(question)
        self._rules = drafted.rules
        self.wants_prevalence &= not self._data.keys() & {"time", "weights"}
        for name in self._left_out.keys() & {v for v in self._data.values() if isinstance(v, str)}:
            self._order.remove(name)
        return "time" in self._data

    def _threshold_outcome(self) -> dict[str, Any]:
        values = self._read(self._target).values
        del self._data["target"]
        self._data.pop("positive", None)
        cuts = DIAGNOSTIC.get(guess_quantity(self._target) or "")
        cut = cuts.for_values(values) if cuts else float(np.nanquantile(values, 0.8))
        outcome = {"outcome": f"{quoted(self._target)} >= {cut:g}"}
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

    def _kept_variables(self) -> dict[str, Any]:
        variables = {n: entry for n, entry in self._variables.items() if n not in self._left_out}
        # Codes are read as numbers here, so that strata and codes for missing show.
        return variables | {name: {} for name in variables if self._has_codes(name)}

    def _cohort(self, outcome: dict[str, Any], variables: dict[str, Any]) -> Cohort:
        """With no design, and with follow-up only once that is settled."""
        unused = {"target", "positive", "negative", "weights", "strata", "clusters"}
        unused |= set(roles.OF_FOLLOW_UP) if self._rules is None else set()
        options = {k: v for k, v in self._data.items() if k not in unused} | outcome
        if "competing" in options and "negative" in options:
            labels = self._read.labels(self._target)
            competing = set(map(labels.code_of, np.ravel(options["competing"])))
            options["negative"] = [n for n in self._others if labels.code_of(n) not in competing]
        options |= {"variables": variables, "include": self._rules or {}}
        return build_cohort(diabfw.structure(OwnTable, options), self._read.raw, DataRequest())

    def _audit(self, outcome: dict[str, Any], file: Path) -> None:
        if not (variables := self._kept_variables()):
            raise InputError(f"{file.name} has no column to predict from", *self._left_out.values())
        cohort = self._cohort(outcome, variables).for_audit()
        for name in variables.keys() - {*cohort.predictors.names, *cohort.left_out}:
            self._left_out[name] = "It says when or how follow-up ended."
        for name, code in cohort.left_out.items():
            self._left_out[name] = f"Columns are left out where {LEFT_OUT[code]}."
            if code in ROLES:
                self._roles.setdefault(ROLES[code], []).append(name)
        if cohort.outcome.min() < cohort.outcome.max() and cohort.predictors.columns:
            audits = [diabfw.component(diabfw.Audit, name) for name in diabfw.defaults().audits]
            for audit in audits:
                cohort = audit.group(cohort)
            for audit in audits:
                cohort = cohort.noting(*audit.examine(cohort))
        self._stops = [each.in_full for each in cohort.findings if each.stops and not each.column]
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
            self._notes[name] = finding.in_full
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
            *(f"include.{name} = {toml(rule)}" for name, rule in (self._rules or {}).items()),
            *self._outcome_notes,
            *(_comment(f"TO DECIDE: the run will stop. {why}") for why in self._stops),
        ]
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
        if self._left_out.keys() & set(self._order):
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
