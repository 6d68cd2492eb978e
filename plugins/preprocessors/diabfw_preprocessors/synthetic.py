"""Resamplers that make up rows of the rarer class, through imbalanced-learn."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np

from diabfw import (
    ANY_INPUT,
    SYNTHETIC,
    Context,
    Features,
    Floats,
    InputError,
    Ints,
    Resampled,
    Sample,
    option,
)
from diabfw_kit.wording import times_as_large
from diabfw_preprocessors.rows import Balancer, by_class_size


class _Nominal:
    """The yes/no and category variables, one code each, however they were encoded or scaled."""

    def __init__(self, features: Features) -> None:
        columns = features.columns
        self._width = len(columns)
        self.numbers = [n for n, column in enumerate(columns) if column.kind == "number"]
        variables: dict[tuple[str, str], list[int]] = {}
        for position, column in enumerate(columns):
            if column.kind != "number":
                variables.setdefault((column.block, column.source), []).append(position)
        self._variables = list(variables.values())
        found = [
            np.unique(features.values[:, v], axis=0, return_inverse=True) for v in self._variables
        ]
        self._levels = [levels for levels, _ in found]
        codes = [code.ravel() for _, code in found]
        self.packed = np.column_stack([features.values[:, self.numbers], *codes]).astype(float)
        self.coded = list(range(len(self.numbers), self.packed.shape[1]))

    def unpack(self, packed: Floats) -> Floats:
        values = np.empty((len(packed), self._width))
        values[:, self.numbers] = packed[:, : len(self.numbers)]
        for variable, levels, position in zip(
            self._variables, self._levels, self.coded, strict=True
        ):
            values[:, variable] = levels[packed[:, position].astype(int)]
        return values


def _nearest_rare(train: Sample, made: Floats) -> Ints:
    """For each made-up row, the nearest real one of its class."""
    from sklearn.metrics import pairwise_distances_argmin

    rare = by_class_size(train.outcome)[0]
    return np.asarray(rare[pairwise_distances_argmin(made, train.features.values[rare])])


@attrs.frozen(slots=False)
class _Synthesiser(Balancer):
    neighbours: int = option("Neighbours that a new row may lie towards.", 5, at_least=1)

    imports: ClassVar[tuple[str, ...]] = ("imblearn.over_sampling", "sklearn", "scipy")
    accepts: ClassVar = frozenset({"categories", "weights"})
    passes_on: ClassVar = ANY_INPUT - {"missing"}

    def objections(self, outcome: Ints) -> Iterator[str]:
        non_cases, cases = np.bincount(outcome, minlength=2)
        if min(cases, non_cases) <= self.neighbours:
            yield (
                f"with {self.neighbours} neighbours it needs {self.neighbours + 1} rows of each "
                f"class, but it would be fitted on {cases:,} cases and {non_cases:,} non-cases; "
                'lower neighbours, or use = "oversample"'
            )

    @abstractmethod
    def make_up(self, train: Sample, options: dict[str, Any]) -> Floats:
        """The new rows alone."""

    def resample(self, train: Sample, context: Context) -> Resampled:
        if reasons := list(self.objections(train.outcome)):  # An inner fold has fewer rows.
            raise InputError(*reasons)
        rare, common = by_class_size(train.outcome)
        label, wanted = int(train.outcome[rare[0]]), int(self.ratio * len(common))
        values = train.features.values
        if wanted > len(rare):
            options = {"sampling_strategy": {label: wanted}, "random_state": context.seed}
            values = np.vstack([values, self.make_up(train, options)])
        added = len(values) - len(train)
        made = Resampled(
            Features(values, train.features.columns),
            np.r_[train.outcome, np.full(added, label)],
            np.r_[np.arange(len(train)), np.full(added, SYNTHETIC)],
        )
        weight = train.weight
        if weight is not None and added:
            weight = np.r_[weight, weight[_nearest_rare(train, values[len(train) :])]]
        return self.rebalanced(made, weight)


@attrs.frozen
class Smote(_Synthesiser):
    """SMOTE (Chawla et al. 2002); SMOTE-NC or SMOTE-N where columns are yes/no or categories."""

    def make_up(self, train: Sample, options: dict[str, Any]) -> Floats:
        from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC

        nominal = _Nominal(train.features)
        packed, options = nominal.packed, {**options, "k_neighbors": self.neighbours}
        if not nominal.coded:
            sampler = SMOTE(**options)
        elif nominal.numbers:
            sampler = SMOTENC(nominal.coded, **options)
        else:
            sampler = SMOTEN(**options)
        return nominal.unpack(sampler.fit_resample(packed, train.outcome)[0][len(train) :])

    def describe(self) -> str:
        return (
            f"SMOTE with {self.neighbours} neighbours was used to make the rarer class about "
            f"{times_as_large(self.ratio)} as the commoner, where it was smaller."
        )


@attrs.frozen
class Adasyn(_Synthesiser):
    """ADASYN (He et al. 2008). Yes/no and category values come from the nearest real row."""

    accepts: ClassVar = frozenset({"categories"})  # It counts neighbours, whatever their weights.

    def make_up(self, train: Sample, options: dict[str, Any]) -> Floats:
        from imblearn.over_sampling import ADASYN

        values = train.features.values
        try:
            sampler = ADASYN(**options, n_neighbors=self.neighbours)
            made: Floats = sampler.fit_resample(values, train.outcome)[0][len(train) :]
        except (RuntimeError, ValueError) as error:
            # The classes do not touch, or are all but balanced: the method then adds nothing.
            if "No samples will be generated" in str(error) or "Not any neigbours" in str(error):
                return values[:0]
            raise
        nominal = [column.kind != "number" for column in train.features.columns]
        if any(nominal):
            made[:, nominal] = values[_nearest_rare(train, made)][:, nominal]
        return made

    def describe(self) -> str:
        return (
            f"ADASYN with {self.neighbours} neighbours was used to make the rarer class about "
            f"{times_as_large(self.ratio)} as the commoner, where it was smaller."
        )
