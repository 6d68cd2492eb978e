"""The values that pass between stages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self

import attrs
import numpy as np

from diabfw.contracts.arrays import Bools, Floats, Ints, read_only, taken
from diabfw.contracts.errors import InputError, suggest
from diabfw.contracts.options import Values
from diabfw.contracts.weights import Design, FollowUp, optional_weights, product

SYNTHETIC = -1
"""The row number of a row that no file holds."""


@attrs.frozen
class Column:
    """What one column of `Features` means.

    A `binary` column has two values, 0 and 1 until it is scaled. A `category` column holds
    positions in `levels`. Columns that encode one variable share their `source`. After a join,
    `block` names the feature set that the column came from.
    """

    name: str
    kind: Literal["number", "binary", "category"] = "number"
    levels: tuple[str, ...] = ()
    unit: str = ""
    source: str = attrs.Factory(lambda self: self.name, takes_self=True)
    block: str = ""
    indicators: int = 0
    """For one of a category's indicators, how many there are. A gap sets none of them."""

    def show(self, value: float) -> str:
        """One of its values, as a person would write it."""
        if np.isnan(value):
            return "missing"
        if self.kind == "binary" and value in (0, 1):
            return "yes" if value else "no"
        if self.unit == "date":
            return str(np.datetime64(int(value), "D"))
        return self.levels[int(value)] if self.levels else f"{value:.6g}"


@attrs.frozen(eq=False)
class Features:
    """A read-only matrix with a row for each patient. NaN is a missing value.

    >>> columns = diabfw.Column("age"), diabfw.Column("sex", "category", ("female", "male"))
    >>> features = diabfw.Features(np.array([[61, 1], [48, np.nan]]), columns)
    >>> [features.column("sex").show(value) for value in features["sex"]]
    ['male', 'missing']
    """

    values: Floats = attrs.field(converter=read_only)
    columns: tuple[Column, ...]

    def __attrs_post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.shape[1] != len(self.columns):
            raise ValueError(f"{len(self.columns)} columns for values of shape {self.values.shape}")

    @classmethod
    def numbered(cls, values: Floats, prefix: str) -> Self:
        """New numeric features named `prefix_1`, `prefix_2`, and so on."""
        return cls(values, tuple(Column(f"{prefix}_{n + 1}") for n in range(values.shape[1])))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, name: str) -> Floats:
        return self.values[:, self.names.index(name)]

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def take(self, rows: Ints | Bools | slice) -> Features:
        return Features(self.values[rows], self.columns)

    def select(self, positions: Iterable[int]) -> Features:
        kept = list(positions)
        if kept == list(range(len(self.columns))):
            return self
        return Features(self.values[:, kept], tuple(self.columns[position] for position in kept))


def spelt_among(name: str, names: Sequence[str]) -> str | None:
    """The one of these that a recipe means, in any letter case."""
    return (
        name if name in names else next((n for n in names if n.casefold() == name.casefold()), None)
    )


def only_variables(features: Features, variables: Sequence[str]) -> Features:
    """All of them, where none is named. A saved model's rows lack any that it does not read."""
    if not variables:
        return features
    names = features.names
    spelt = {spelt_among(name, names) for name in variables}
    return features.select(position for position, name in enumerate(names) if name in spelt)


def side_by_side(parts: Sequence[Features]) -> Features:
    """The columns of all of them, for the same rows."""
    columns = tuple(column for part in parts for column in part.columns)
    return Features(np.hstack([part.values for part in parts]), columns)


@attrs.frozen(eq=False)
class Sample:
    """Training rows. Rows with one number in `groups` must stay together in any further split."""

    features: Features
    outcome: Ints = attrs.field(converter=read_only)
    groups: Ints = attrs.field(converter=read_only)
    validation: Sample | None = None
    """Rows set aside from the training rows, given only to a stage that stops early."""
    weight: Floats | None = attrs.field(default=None, converter=optional_weights)
    """Given only to a stage that accepts `"weights"`, as `relative_weights`, none of them 0."""
    follow_up: FollowUp | None = None
    """Given only to a stage that accepts `"follow-up"`. Such a stage gets the censored rows too,
    and its `weight` has no part for censoring."""

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Ints | Bools) -> Sample:
        kept = self.features.take(rows), self.outcome[rows], self.groups[rows]
        return Sample(*kept, None, taken(self.weight, rows), taken(self.follow_up, rows))

    @property
    def weight_or_ones(self) -> Floats:
        return np.ones(len(self)) if self.weight is None else self.weight


@attrs.frozen(eq=False)
class Resampled:
    """What a resampler gives."""

    features: Features
    outcome: Ints
    origins: Ints
    """Each row's position in the sample that it came from, or SYNTHETIC."""
    weight: Floats | None = None
    """For weighted rows; by default, each keeps the weight of its origin."""

    def as_sample(self, before: Sample) -> Sample:
        """A row inherits from its origin. A synthetic row is a group of its own."""
        is_new, groups = self.origins == SYNTHETIC, before.groups[self.origins]
        lacks_weights = before.weight is not None and self.weight is None
        if is_new.any() and (lacks_weights or before.follow_up):
            raise ValueError("it made up rows that have no weight or no follow-up")
        groups = np.where(is_new, before.groups.max() + 1 + np.arange(len(is_new)), groups)
        weight = taken(before.weight, self.origins) if self.weight is None else self.weight
        follow_up = taken(before.follow_up, self.origins)
        return Sample(self.features, self.outcome, groups, None, weight, follow_up)


@attrs.frozen
class Finding:
    """Something about a study that its reader should know. `code` is stable across releases."""

    code: str
    message: str
    """The evidence, and the fix."""
    column: str = ""
    values: tuple[float, ...] = ()
    """The column's values that it is about, such as codes for missing."""
    stops: bool = False
    """Whether a leak-free run may not start until the recipe drops or allows the column or, where
    it has no column, allows its code."""
    allowed: bool = False
    """Whether it would have stopped the run, but for the recipe."""
    private: str = ""
    """Evidence about single patients, such as their rows or values. `diabfw check` and a stop show
    it; a run's folder holds neither it nor `values`."""

    @property
    def in_full(self) -> str:
        return f"{self.message} {self.private}".strip()


@attrs.frozen(eq=False)
class Censoring:
    """What `diabfw_censoring` gives."""

    weight: Floats
    """The inverse of each row's chance of being followed until its outcome was known, or 0."""
    description: str
    """How that was estimated, in sentences for a Methods section."""
    findings: tuple[Finding, ...] = ()
    """Those for the whole cohort are recorded, and may stop the run."""


@attrs.frozen
class FlowStep:
    """The rows left after one step from the file to the cohort."""

    label: str
    rows: int
    unknown: int = 0
    """Of the rows that left, those for which the rule could not be judged."""
    patients: int | None = None
    """How many patients those rows belonged to, where one may have several."""


@attrs.frozen(eq=False, kw_only=True)
class Cohort:
    """A dataset, ready to study. Give its fields by keyword.

    >>> pima = diabfw.component(diabfw.Dataset, "pima").load(diabfw.DataRequest())
    >>> len(pima), int(pima.outcome.sum()), pima.predictors.names[:2]
    (768, 268, ['Pregnancies', 'Glucose'])
    """

    predictors: Features
    outcome: Ints
    """1 for a case, otherwise 0."""
    positive: str = "1"
    """What makes a row a case, in words."""
    rows: Ints = attrs.Factory(lambda self: np.arange(len(self.outcome)), takes_self=True)
    """Each row's position among the file's data rows, or SYNTHETIC."""
    groups: Ints = attrs.Factory(lambda self: np.arange(len(self.outcome)), takes_self=True)
    """One number for each patient."""
    weight: Floats | None = None
    """How much each row counts, where they differ, as in a survey."""
    design: Design | None = None
    follow_up: FollowUp | None = None
    """With it, `outcome` is 1 for a case by its horizon."""
    aside: Features = attrs.Factory(
        lambda self: Features(np.empty((len(self.outcome), 0)), ()), takes_self=True
    )
    """Columns that the study reads but no model sees, such as the one that fixes the folds."""
    findings: tuple[Finding, ...] = ()
    flow: tuple[FlowStep, ...] = ()
    allowed: frozenset[str] = frozenset()
    """Predictors that the recipe keeps although they look like leaks, and codes of findings."""
    left_out: dict[str, str] = attrs.Factory(dict)
    """Columns that the dataset left out of the predictors unasked, each with its finding's code."""
    prevalence: float | None = None
    """The population's rate, where the table's share of cases is not that."""
    parts: dict[str, Floats] = attrs.Factory(dict)
    """Where the outcome is "this or that", each alternative: 1, 0 or NaN for each row."""
    ingredients: Features | None = None
    """The variables that predictors are derived from, which a saved model must check as well."""
    variables: Mapping[str, Values] = attrs.Factory(dict)
    """How to read the predictors from another file, as `[data.variables]` would say it."""
    out_of_range: Mapping[str, Floats] = attrs.Factory(dict)
    """For each variable, the values that counted as missing because they were outside its range."""
    private: frozenset[str] = frozenset()
    """The recipe's expressions that name patients, which nothing that is shared may hold."""
    source: str = ""
    """The name of its file, for the report; by default, that of its dataset."""
    group: str = ""
    """The column that the recipe names for `groups`."""

    def __len__(self) -> int:
        return len(self.outcome)

    def setting_aside(self, names: Iterable[str]) -> Cohort:
        """Move these columns out of the predictors, where the dataset has not already."""
        wanted = [name for name in names if name not in self.aside.names]
        known = self.predictors.names
        if absent := [name for name in wanted if name not in known]:
            raise InputError(*(f"has no column {n!r}. {suggest(n, known)}" for n in absent))
        if not wanted:
            return self
        moved = self.predictors.select(map(known.index, wanted))
        kept = self.predictors.select(n for n, name in enumerate(known) if name not in wanted)
        return attrs.evolve(self, predictors=kept, aside=side_by_side([self.aside, moved]))

    def take(self, rows: Ints | Bools) -> Cohort:
        by_row = ("outcome", "rows", "groups", "weight", "design", "follow_up")
        return attrs.evolve(
            self,
            **{name: taken(getattr(self, name), rows) for name in by_row},
            predictors=self.predictors.take(rows),
            aside=self.aside.take(rows),
            parts={text: part[rows] for text, part in self.parts.items()},
            ingredients=None if self.ingredients is None else self.ingredients.take(rows),
        )

    @property
    def together(self) -> Ints:
        """A number for the rows that no split may divide: a patient's, or a sampling unit's."""
        return self.design.together(self.groups) if self.design else self.groups

    @property
    def sample(self) -> Sample:
        """All its rows, as a stage is given them."""
        return self.sample_of(slice(None))

    def sample_of(self, rows: Ints | slice) -> Sample:
        """Some of its rows. Censoring weights stay behind, since they come from all of them."""
        follow_up = self.follow_up and attrs.evolve(self.follow_up[rows], weight=None)
        kept = self.predictors.take(rows), self.outcome[rows], self.together[rows]
        return Sample(*kept, None, taken(self.weight, rows), follow_up)

    @property
    def outcome_weight(self) -> Floats | None:
        """How much each row's outcome counts: `weight`, times any censoring weight."""
        return product(self.weight, self.follow_up)

    def scoring_weights(self) -> Floats:
        """`outcome_weight`, times what gives the rows the population's prevalence."""
        weight = np.ones(len(self)) if self.outcome_weight is None else self.outcome_weight
        if self.prevalence is None:
            return weight
        share = np.average(self.outcome, weights=weight)
        by_class = np.array([(1 - self.prevalence) / (1 - share), self.prevalence / share])
        return np.asarray(weight * by_class[self.outcome])

    def for_audit(self) -> Cohort:
        """With a case at any time as the outcome, since a leak knows nothing of the horizon."""
        if self.follow_up is None:
            return self
        return attrs.evolve(self, outcome=(self.follow_up.ended == 1).astype(np.int64))

    def noting(self, *findings: Finding) -> Cohort:
        return attrs.evolve(self, findings=(*self.findings, *findings))


@attrs.frozen(eq=False)
class Split:
    """Positions of one fold's training and test rows."""

    train: Ints
    test: Ints
    repeat: int = 0
    fold: int = 0
    site: str = ""
    """The name of the site that its test rows are, where the folds stand for new sites."""
    period: str = ""
    """Likewise, of a later period, as in `year from 2018 on`."""


@attrs.frozen(eq=False)
class Predictions:
    """One model's output on rows that it was not fitted on."""

    outcome: Ints
    score: Floats
    decision: Bools
    risk: Floats
    weight: Floats = attrs.Factory(lambda self: np.ones(len(self.outcome)), takes_self=True)
    """1, except where the cohort has weights, follow-up or a `prevalence`."""

    def take(self, rows: Ints | Bools | slice) -> Predictions:
        return Predictions(*(values[rows] for values in attrs.astuple(self, recurse=False)))


@attrs.frozen(eq=False)
class Ballots:
    """The scores and decisions of an ensemble's members, a column for each."""

    scores: Floats
    decisions: Bools
    weight: Floats | None = attrs.field(default=None, converter=optional_weights)
    """For held-out training rows, where they have weights."""


@attrs.frozen(eq=False)
class Layout:
    """Where each scored row belongs. Rows of one fold, and folds of one repeat, are together."""

    repeat: Ints
    fold: Ints
    groups: Ints
    """Numbered from 0."""
    design: Design | None = None
    by_site: bool = False
    """Whether each fold is a site."""

    def take(self, rows: Ints | Bools | slice) -> Layout:
        by_row = ("repeat", "fold", "groups", "design")
        return attrs.evolve(self, **{name: taken(getattr(self, name), rows) for name in by_row})

    def folds_to_average(self, outcome: Ints) -> list[slice]:
        """A site with under five of a class would add only noise, unless all are so small."""
        folds = self.runs(by_fold=True)
        large = [rows for rows in folds if np.bincount(outcome[rows], minlength=2).min() >= 5]
        return large if self.by_site and large else folds

    def runs(self, *, by_fold: bool) -> list[slice]:
        """The rows of each fold, or of each repeat."""
        changes = (np.diff(self.repeat) != 0) | (by_fold & (np.diff(self.fold) != 0))
        edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(self.repeat)]
        return list(map(slice, edges, edges[1:], strict=False))
