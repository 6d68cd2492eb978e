"""The options that define a study on any table. A dataset plugin adds only how to read it."""

import codecs
import contextlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import attrs

import diabfw
from diabfw import Cohort, DataRequest, Dataset, Fault, InputError, option
from diabfw_kit.tables.criteria import IMPOSSIBLE
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.variable import Label, Variable
from diabfw_kit.tables.words import squash

if TYPE_CHECKING:
    from diabfw_kit.tables.raw import RawTable


NO_FOLLOW_UP, TOO_FAR = "no-follow-up", "horizon-too-far"


@attrs.frozen
class Joined:
    """A further file, with at most one row for each of the table's."""

    path: Path = option("The file, relative to the recipe.")
    on: str | tuple[str, ...] = option("The column or columns that both files have.")
    encoding: str | None = option("The text's encoding, where it is not UTF-8.", None)
    sheet: str | None = option("The workbook's sheet.", None)

    def __attrs_post_init__(self) -> None:
        check_encoding(self.encoding)
        if not self.keys:
            raise InputError(Fault("on", "is empty; name the column that both files have"))

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.on,) if isinstance(self.on, str) else self.on


@attrs.frozen(slots=False)
class TableDataset(Dataset):
    """A dataset with all of `[data]`'s keys for rules, outcomes and variables."""

    target: str | None = option("The outcome's column.", None)
    positive: Label | tuple[Label, ...] | None = option("Its label or labels for a case.", None)
    negative: Label | tuple[Label, ...] | None = option(
        "Its other labels, if it has over two.", None
    )
    outcome: str | None = option(
        "An expression that is true for a case, in place of `target`.", None
    )
    include: dict[str, str] = option("Named eligibility rules, applied in order.", {})
    group: str | None = option("The column whose rows stay in one fold, such as a patient's.", None)
    time: str | None = option(
        'The length of follow-up: a column, or an expression such as "left - entered".', None
    )
    time_unit: Literal["days", "months", "years"] | None = option(
        "Its unit. The time between two dates is in days.", None
    )
    horizon: float | None = option("The years within which to give the risk.", None, above=0)
    competing: Label | tuple[Label, ...] | None = option(
        "What rules a case out, as death does: labels of `target`, or an expression.",
        None,
    )
    censoring: Literal["cox", "kaplan_meier"] | None = option(
        "The model of who leaves early; by default `cox`, on the predictors.", None
    )
    weights: str | None = option("The column of a survey's weights.", None)
    strata: str | None = option("The column of its strata.", None)
    clusters: str | None = option("The column of its sampling units, within the strata.", None)
    lonely_unit: Literal["adjust"] | None = option(
        "Centre a stratum's only unit on the overall mean, rather than stop.", None
    )
    join: tuple[Joined, ...] = option("Further files, whose columns are added by a key.", ())
    variables: dict[str, Variable] = option("Where given, only these reach a model.", {})
    drop: tuple[str, ...] = option("Columns or variables that no model sees.", ())
    allow: tuple[str, ...] = option(
        "Predictors to keep although they look like leaks, or codes of stops to pass.", ()
    )
    prevalence: float | None = option(
        "The population's rate, to correct risks to.", None, above=0, below=1
    )
    missing: tuple[Label, ...] = option("Further codes that mean missing in every column.", ())
    decimal: Literal[".", ","] | None = option(
        "The decimal mark, where cells do not show it.", None
    )
    date_format: str | None = option("Such as `%d/%m/%Y`, where cells do not show the order.", None)
    partial: bool = option("Let a rule name an answer that no row has.", False)

    imports: ClassVar[tuple[str, ...]] = ("pyarrow",)

    defaults: ClassVar[Mapping[str, object]] = {}
    """The options that define the outcome where the recipe gives neither `target` nor `outcome`."""
    units: ClassVar[Mapping[str, str]] = {}
    """The units of its columns, by header."""
    codes_for_missing: ClassVar[Mapping[str, tuple[Label, ...]]] = {}
    """What means missing in its columns, by header."""
    not_predictors: ClassVar[tuple[str, ...]] = ()
    """Its columns that no model sees unless the recipe allows them."""

    def __attrs_post_init__(self) -> None:
        faults = []
        if self.target is not None and self.outcome is not None:
            faults.append(Fault("outcome", "give either target or outcome, not both"))
        if self.outcome is not None and (self.positive is not None or self.negative is not None):
            faults.append(
                Fault("positive", "belongs with target; an outcome expression needs none")
            )
        if self.target is None and self.outcome is None and not self.default_study():
            faults.append(
                Fault("target", "is missing; name the outcome's column, or write an outcome")
            )
        faults += self._follow_up_faults()
        for path, text in self.expressions().items():
            try:
                Expression(text)
            except InputError as error:
                faults += error.under(path)
        for name, variable in self.variables.items():
            try:
                variable.conversion(name)
            except InputError as error:
                faults += error.under(f"variables.{name}.column_unit")
        if faults:
            raise InputError(*faults)

    def _follow_up_faults(self) -> Iterator[Fault]:
        if self.target is None and self.outcome is None:
            return  # Its default study is checked once it is filled in.
        if self.time is None:
            keys = ("time_unit", "horizon", "competing", "censoring")
            for key in [key for key in keys if getattr(self, key) is not None][:1]:
                yield Fault("time", f"is missing; {key} needs the length of each row's follow-up")
            return
        if self.horizon is None:
            yield Fault("horizon", "is missing; give the years within which you want the risk")
        if self.prevalence is not None:
            fix = "give a case-cohort sample's weights in its place"
            yield Fault("prevalence", f"cannot be used with follow-up; {fix}")
        if self.outcome is not None and self.competing is not None and not self.competing_rule():
            yield Fault("competing", 'with outcome, it is an expression, such as "died == 1"')

    def default_study(self) -> dict[str, object]:
        return dict(self.defaults)

    def expressions(self) -> dict[str, str]:
        found = {"outcome": self.outcome, "competing": self.competing_rule()}
        found |= {f"include.{name}": rule for name, rule in self.include.items()}
        found |= {f"variables.{name}.formula": v.formula for name, v in self.variables.items()}
        return {path: text for path, text in found.items() if text is not None}

    def competing_rule(self) -> str | None:
        return rule_in(self.competing)

    def design(self) -> dict[str, str]:
        """The columns of its survey design, by key."""
        named = {key: getattr(self, key) for key in ("weights", "strata", "clusters")}
        return {key: name for key, name in named.items() if name is not None}

    def allowed_columns(self) -> list[str]:
        """`allow` may also hold the code of an audit's finding."""
        audits = diabfw.entries("audit") if self.allow else ()
        codes = {IMPOSSIBLE, NO_FOLLOW_UP, TOO_FAR}
        for entry in audits:
            with contextlib.suppress(InputError):  # A broken one is named where it is used.
                codes.update(getattr(entry.load(), "stops_for", ()))
        return [name for name in self.allow if name not in codes]

    def mentioned(self) -> set[str]:
        """The names that may be headers."""
        names = {self.target, self.group, *self.drop, *(k for j in self.join for k in j.keys)}
        names |= {self.time, *self.design().values()}
        with contextlib.suppress(InputError):  # A header need not be a valid expression.
            names.update(Expression(self.time or "0").names)
        names |= {variable.column or name for name, variable in self.variables.items()}
        names |= {name for text in self.expressions().values() for name in Expression(text).names}
        return {name for name in names if name}

    @abstractmethod
    def read(self, request: DataRequest) -> RawTable:
        """The table's cells, from `read_table` or `from_frame`."""

    def defined(self) -> Self:
        """With its default study, where the recipe gives none."""
        if self.target is not None or self.outcome is not None:
            return self
        defaults: dict[str, Any] = self.default_study()
        defaults["include"] = defaults.get("include", {}) | self.include
        unset = {k: v for k, v in defaults.items() if k == "include" or not getattr(self, k)}
        return attrs.evolve(self, **unset)

    def table(self, request: DataRequest) -> RawTable:
        """Its cells, with those of any further files."""
        from diabfw_kit.tables.files import from_frame
        from diabfw_kit.tables.joining import join

        raw = self.read(request) if request.frame is None else from_frame(request.frame)
        for number, joined in enumerate(self.join):
            try:
                raw = join(raw, joined, self.mentioned())
            except InputError as error:
                raise InputError(*error.under(f"join[{number}]")) from None
        return raw

    def load(self, request: DataRequest) -> Cohort:
        from diabfw_kit.tables.cohorts import build_cohort

        defined = self.defined()
        return build_cohort(defined, defined.table(request), request)

    def missing_codes(self, header: str) -> tuple[Label, ...]:
        known = {squash(name): codes for name, codes in self.codes_for_missing.items()}
        return self.missing + known.get(squash(header), ())


def rule_in(competing: object) -> str | None:
    """`competing`, where it is an expression and no label."""
    given = (
        competing[0] if isinstance(competing, tuple | list) and len(competing) == 1 else competing
    )
    with contextlib.suppress(InputError):
        if isinstance(given, str) and Expression(given).tests():
            return given
    return None


def check_encoding(encoding: str | None) -> None:
    with contextlib.suppress(LookupError, ValueError):
        if encoding is None or codecs.lookup(encoding)._is_text_encoding:
            return
    raise InputError(
        Fault("encoding", f'{encoding!r} is not an encoding; try "cp1252", "gbk" or "utf-16"')
    )
