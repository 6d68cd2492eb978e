"""Applies a study's definition to a raw table: who is eligible, the outcome, and the predictors."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from pathlib import PurePath

import attrs
import numpy as np

from diabfw import (
    Cohort,
    Column,
    DataRequest,
    Fault,
    Features,
    Finding,
    Floats,
    FlowStep,
    InputError,
    Ints,
)
from diabfw_kit.gate.people import People
from diabfw_kit.gate.rules import without_rare_answers
from diabfw_kit.rows import join_groups
from diabfw_kit.tables import roles
from diabfw_kit.tables.cells import Series, Style
from diabfw_kit.tables.criteria import doubts
from diabfw_kit.tables.dataset import TableDataset
from diabfw_kit.tables.derived import sources_of
from diabfw_kit.tables.dictionary import PRIVATE_OUTCOME, PRIVATE_RULE, dictionary, names_patients
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.follow_up import Time, follow_up_of, read_time
from diabfw_kit.tables.identifiers import identifies, named_like_an_identifier
from diabfw_kit.tables.keys import patient_codes, patient_keys
from diabfw_kit.tables.outcomes import outcome_of, with_competing
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.reader import Flaw, Reader
from diabfw_kit.tables.survey import check_design, design_of
from diabfw_kit.tables.variable import Variable
from diabfw_kit.tables.words import fold
from diabfw_kit.wording import listing, years

_MOST_IMPLAUSIBLE = 0.25
_MOST_COMPLAINTS = 20
_ROWS_IN_CACHE = 4096

LEFT_OUT = {
    "outcome-column": "they define the outcome",
    "identifier": "they are identifiers, row numbers or free text",
    "date-column": "they are dates; derive a number from them with a formula",
    "follow-up-time": "they look like the length of follow-up, which a new patient has not had",
    "survey-weights": "they look like a survey's weights",
    "survey-strata": "they look like a survey's strata",
    "survey-clusters": "they look like a survey's sampling units",
    "empty-column": "they have no value in any eligible row",
}
ROLES = {
    "follow-up-time": "time",
    "survey-weights": "weights",
    "survey-strata": "strata",
    "survey-clusters": "clusters",
}
"""The key of `[data]` that puts such a column to use."""


@attrs.frozen
class Given:
    """The variables that a saved model has read from the table, for its validation."""

    predictors: Mapping[str, Series]
    series: Mapping[str, Series]
    """Those that the recipe's rules and formulas may use."""
    others: bool
    """Whether the table's further predictors are wanted too."""


def build_cohort(
    dataset: TableDataset, raw: RawTable, request: DataRequest, given: Given | None = None
) -> Cohort:
    return _CohortBuilder(dataset, raw, request, given or Given({}, {}, True)).build()


def _as_tuple(value: object) -> tuple[object, ...]:
    return () if value is None else value if isinstance(value, tuple) else (value,)


class _CohortBuilder:
    def __init__(
        self, dataset: TableDataset, raw: RawTable, request: DataRequest, given: Given
    ) -> None:
        self._dataset, self._request, self._given = dataset, request, given
        style = Style(
            dataset.decimal, dataset.date_format, dataset.missing_codes, partial=dataset.partial
        )
        self._read = Reader(raw, dataset.variables, style, given.series)
        self._kept = np.ones(raw.rows, dtype=bool)
        self._flow = [FlowStep("in the file", raw.rows + raw.empty_rows)]
        self._faults: list[Fault] = []
        self._findings = list(raw.findings)
        self._implausible: dict[str, Flaw] = {}
        self._left_out: dict[str, str] = {}

    def build(self) -> Cohort:
        dataset = self._dataset
        self._check_names()
        if self._read.raw.empty_rows:
            self._flow.append(FlowStep("not empty", self._read.raw.rows))
        for name, rule in dataset.include.items():
            with self._at(f"include.{name}"):
                truth = self._truth(rule).values
                self._keep(self._label(name, rule), truth)
        self._stop_at_faults()
        outcome, positive = self._outcome()
        awaiting = self._kept & np.isnan(outcome.values)
        self._keep("with an outcome", np.where(np.isnan(outcome.values), 0.0, 1.0), always=False)

        survey, time = self._survey(), self._time()
        follow_up = follow_up_of(dataset, time, outcome.values, self._kept) if time else None
        positive += f", within {years(follow_up.horizon)}" if follow_up else ""
        aside = {name: self._read(name, as_labels=True) for name in self._request.aside}
        groups = self._patients()[self._kept] if dataset.group else np.arange(self._kept.sum())
        reserved = [*aside.values(), *survey.values()]
        design = design_of(dataset, survey, self._patients(), self._kept) if survey else None
        aside |= {name: self._read(name, as_labels=True) for name in self._request.also}
        if dataset.group:
            reserved.append(self._read.labels(dataset.group))
        self._note_flaws("")
        spoken_for = {h for each in reserved for h in each.sources} | (
            time.later if time else set()
        )
        predictors = self._predictors(outcome.sources, spoken_for)
        self._check_ranges()
        self._stop_at_faults()
        empty = [name for name, why in self._left_out.items() if why == "empty-column"]
        columns = {name: each.values for name, each in predictors.items()}
        columns |= {name: self._read(name).values for name in empty}
        roles.refuse_event_rows(columns, self._kept, awaiting)
        for name, role in roles.roles_of(predictors, self._kept, outcome.values == 1).items():
            self._leave_out(predictors, name, role)
        roled = [*survey.values(), *([time.series] if time else [])]
        groups = self._join_identifiers(
            groups, predictors, outcome.sources.union(*(each.sources for each in roled))
        )
        self._check_criteria()
        own = [name for name in predictors if name not in self._given.predictors]
        features, sources = self._features(predictors), self._ingredients(own)
        ingredients = self._features(sources)
        described = () if self._given.predictors else features.columns + ingredients.columns
        return Cohort(
            predictors=features,
            outcome=follow_up.outcome if follow_up else outcome.values[self._kept].astype(np.int64),
            weight=survey["weights"].values[self._kept] if "weights" in survey else None,
            design=design,
            follow_up=follow_up,
            positive=positive,
            rows=np.flatnonzero(self._kept),
            groups=groups,
            aside=self._features(aside),
            findings=(*self._findings, *self._left_out_findings()),
            flow=tuple(self._flow),
            allowed=frozenset([*self._allowed(), *dataset.allow]),
            left_out=self._left_out,
            prevalence=dataset.prevalence,
            parts=self._parts(),
            ingredients=ingredients,
            variables=dictionary(dataset, self._read, described, sources),
            out_of_range={
                name: np.unique(np.asarray(flaw.implausible)[flaw.rows & self._kept])
                for name, flaw in self._implausible.items()
            },
            source=PurePath(self._read.raw.source).name,
            group=dataset.group or "",
            private=frozenset(filter(self._is_private, dataset.expressions().values())),
        )

    @contextlib.contextmanager
    def _at(self, path: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._faults += error.under(path)
        self._note_flaws(path)

    def _note_flaws(self, path: str) -> None:
        flaws = self._read.take_flaws()
        self._implausible |= {flaw.name: flaw for flaw in flaws if flaw.implausible is not None}
        if len(self._faults) < _MOST_COMPLAINTS:
            self._faults += [Fault(path, each) for each in self._read.complaints(flaws, self._kept)]

    def _stop_at_faults(self) -> None:
        if self._faults:
            raise InputError(*self._faults)

    def _check_names(self) -> None:
        dataset, read = self._dataset, self._read
        named = [("target", dataset.target), ("group", dataset.group), *dataset.design().items()]
        named += [("drop", name) for name in dataset.drop]
        named += [("allow", name) for name in dataset.allowed_columns()]
        named += [("", name) for name in (*self._request.aside, *self._request.also)]
        named += [
            (path, n)
            for path, text in dataset.expressions().items()
            for n in Expression(text).names
        ]
        for path, name in named:
            if name is not None:
                with self._at(path):
                    read.resolve(name)
        for name, variable in dataset.variables.items():
            if variable.formula is None and name not in self._given.series:
                with self._at(f"variables.{name}.column"):
                    read.raw.header(variable.column or name)
        self._stop_at_faults()

    def _is_private(self, text: str) -> bool:
        return names_patients(text, self._dataset, self._read)

    def _label(self, name: str, rule: str) -> str:
        if self._is_private(rule):
            return PRIVATE_RULE
        return f"{name}: {without_rare_answers(rule, self._read, self._people)}"

    @functools.cached_property
    def _people(self) -> People:
        return People(self._patients(), None)

    def _truth(self, text: str) -> Series:
        series = self._read.evaluate(text)
        if series.kind != "binary":
            raise InputError(f"{text!r} gives numbers, not yes or no; compare it with a value")
        self._note_flaws("")
        return series

    def _keep(self, label: str, truth: Floats, *, always: bool = True) -> None:
        before, unknown = int(self._kept.sum()), int(np.isnan(truth[self._kept]).sum())
        gone, self._kept = self._kept & (truth != 1), self._kept & (truth == 1)
        if always or gone.any():
            patients = self._people.count(gone) if self._dataset.group else None
            self._flow.append(FlowStep(label, int(self._kept.sum()), unknown, patients))
        if before and not self._kept.any():
            raise InputError(
                f"none of {before:,} rows is left after {label!r} ({unknown:,} could not be judged)"
            )

    def _outcome(self) -> tuple[Series, str]:
        dataset, rule = self._dataset, self._dataset.competing_rule()
        if dataset.outcome is not None:
            with self._at("outcome"):
                series = self._truth(dataset.outcome)
                positive = PRIVATE_OUTCOME if self._is_private(dataset.outcome) else dataset.outcome
        else:
            with self._at(""):
                labels = self._read.labels(dataset.target or "")
                self._note_flaws("target")
                self._stop_at_faults()
                name = self._read.resolve(dataset.target or "")
                given = map(
                    _as_tuple,
                    (dataset.positive, dataset.negative, None if rule else dataset.competing),
                )
                values, positive = outcome_of(name, labels, self._kept, *given)
                series = attrs.evolve(labels, values=values)
        if rule and not self._faults:
            with self._at("competing"):
                series = with_competing(series, self._truth(rule))
        self._stop_at_faults()
        return series, positive

    def _parts(self) -> dict[str, Floats]:
        alternatives = (
            Expression(self._dataset.outcome).alternatives() if self._dataset.outcome else []
        )
        return {
            str(each): each.evaluate(self._read, self._read.raw.rows)[0][self._kept]
            for each in alternatives
        }

    def _survey(self) -> dict[str, Series]:
        columns = {}
        for key, name in self._dataset.design().items():
            with self._at(key):
                columns[key] = self._read(name) if key == "weights" else self._read.labels(name)
        self._stop_at_faults()
        check_design(self._dataset, columns, self._kept)
        if "weights" in columns:
            self._keep("with a weight above 0", 1.0 * (columns["weights"].values > 0), always=False)
        return columns

    def _time(self) -> Time | None:
        time = None
        with self._at("time"):
            time = read_time(self._read, self._dataset.time) if self._dataset.time else None
        self._stop_at_faults()
        return time

    def _patients(self) -> Ints:
        """For every row of the file."""
        if self._dataset.group:
            return patient_codes(self._read.labels(self._dataset.group).values)
        return np.arange(len(self._kept))

    def _predictors(self, defining: frozenset[str], reserved: set[str]) -> dict[str, Series]:
        dataset, read = self._dataset, self._read
        dropped, allowed = set(map(read.resolve, dataset.drop)), self._allowed()
        dropped |= {read.raw.find(name) or name for name in dataset.not_predictors} - allowed
        target = read.resolve(dataset.target) if dataset.target else None
        predictors = dict(self._given.predictors)
        taken = {fold(n) for name, each in predictors.items() for n in (name, *each.sources)}
        for name in (dataset.variables or read.raw.columns) if self._given.others else ():
            if name in dropped or name == target or fold(name) in taken:
                continue
            with self._at(f"variables.{name}" if dataset.variables else ""):
                series = read(name)
                flaws = read.take_flaws()
                if series.sources & reserved or series.sources & (dropped - set(dataset.variables)):
                    continue
                reason = self._reason_to_leave_out(name, series, defining, flaws)
                if reason and (name not in allowed or reason == "empty-column"):
                    self._left_out[name] = reason
                    continue
                read(name)  # Its flaws count, now that it is kept.
                predictors[name] = series
        return predictors

    def _reason_to_leave_out(
        self, name: str, series: Series, defining: frozenset[str], flaws: list[Flaw]
    ) -> str | None:
        values = series.values[self._kept]
        if series.sources & defining:
            return "outcome-column"
        if series.kind == "date":
            return "date-column"
        if np.isnan(values).all() and not flaws:
            return "empty-column"
        if flaws and named_like_an_identifier(name):  # Such as 1001, 1002, A17.
            series = self._read.labels(name)
            values = series.values[self._kept]
        described = self._dataset.variables.get(name, Variable())
        is_measure = described.unit or described.range or described.formula
        return "identifier" if not is_measure and identifies(name, series, values) else None

    def _allowed(self) -> set[str]:
        return {*map(self._read.resolve, self._dataset.allowed_columns())}

    def _leave_out(self, predictors: dict[str, Series], name: str, reason: str) -> None:
        is_derived = self._dataset.variables.get(name, Variable()).formula
        if name not in self._allowed() and not is_derived and name not in self._given.predictors:
            del predictors[name]
            self._left_out[name] = reason

    def _join_identifiers(
        self, groups: Ints, predictors: dict[str, Series], defining: frozenset[str]
    ) -> Ints:
        """Rows that share any patient identifier stay together, named in the recipe or not."""
        read, dataset = self._read, self._dataset
        spoken_for = {read.resolve(name) for name in (dataset.group, dataset.target) if name}
        spoken_for |= self._allowed() | defining
        known = [name for name, reason in self._left_out.items() if reason == "identifier"]
        for key in list(patient_keys(read, self._kept, predictors, known, spoken_for)):
            groups = join_groups(groups, key.codes)
            self._findings.append(key.finding)
            for name in [n for n, each in predictors.items() if each.sources == key.sources]:
                self._leave_out(predictors, name, "identifier")
        return groups

    def _check_criteria(self) -> None:
        texts = filter(None, [self._dataset.outcome, *self._dataset.include.values()])
        names = [self._read.resolve(name) for text in texts for name in Expression(text).names]
        for name in dict.fromkeys([*names, *self._ingredients(names)]):
            series, variable = self._read(name), self._dataset.variables.get(name, Variable())
            if series.kind == "number" and not variable.range and name not in self._given.series:
                self._findings += doubts(name, series.unit, series.values[self._kept])

    def _check_ranges(self) -> None:
        for name, flaw in self._implausible.items():
            values = np.asarray(flaw.implausible)[self._kept]
            outside = flaw.rows[self._kept]
            count, present = int(outside.sum()), np.count_nonzero(~np.isnan(values))
            if not count:
                continue
            evidence = f"{count:,} of {present:,} values {flaw.why.replace('is', 'are', 1)}"
            example = f"One is {values[outside][0]:g}."
            if count > _MOST_IMPLAUSIBLE * present:
                fix = (
                    "give column_unit if the file has another unit, missing if they are codes, or "
                    "widen it"
                )
                self._faults.append(
                    Fault(f"variables.{name}.range", f"{evidence}; {fix}. {example}")
                )
            else:
                self._findings.append(
                    Finding(
                        "out-of-range",
                        f"{name}: {evidence}, and count as missing.",
                        private=example,
                    )
                )

    def _features(self, chosen: Mapping[str, Series]) -> Features:
        values, columns = self._kept_rows(list(chosen.values())), []
        for target, (name, series) in zip(values.T, chosen.items(), strict=True):
            variable, levels = self._read.variables.get(name, Variable()), series.levels
            if series.kind == "category" and variable.levels is None:
                present = ~np.isnan(target)
                used, target[present] = np.unique(target[present], return_inverse=True)
                levels = tuple(levels[int(code)] for code in used)
            unit = series.unit or self._dataset.units.get(variable.column or name, "")
            if series.kind == "date":
                columns.append(Column(name, unit="date"))
            else:
                columns.append(Column(name, series.kind, levels, unit))
        return Features(values, tuple(columns))

    def _kept_rows(self, chosen: list[Series]) -> Floats:
        kept = np.flatnonzero(self._kept)
        values = np.empty((len(kept), len(chosen)))
        for start in range(0, len(kept), _ROWS_IN_CACHE):
            block = slice(start, start + _ROWS_IN_CACHE)
            for target, series in zip(values[block].T, chosen, strict=True):
                target[:] = series.values[kept[block]]
        return values

    def _ingredients(self, predictors: list[str]) -> dict[str, Series]:
        needed = list(predictors)
        for name in needed:
            variable = self._read.variables.get(name, Variable())
            sources = map(self._read.resolve, sources_of(name, variable))
            needed += [source for source in dict.fromkeys(sources) if source not in needed]
        return {name: self._read(name, as_labels=True) for name in needed[len(predictors) :]}

    def _left_out_findings(self) -> Iterator[Finding]:
        for code, why in LEFT_OUT.items():
            if names := [repr(name) for name, reason in self._left_out.items() if reason == code]:
                fix = " To keep one, list it in allow under [data]." * (code != "empty-column")
                if (key := ROLES.get(code)) and not getattr(self._dataset, key):
                    fix = (
                        f" This study takes no account of that; to do so, give {key} under [data]."
                    )
                yield Finding(
                    code, f"Left out of the predictors, because {why}: {listing(names)}.{fix}"
                )
