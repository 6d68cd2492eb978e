"""Three unrelated cohorts joined side by side, as one paper did."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from diabfw import Cohort, DataRequest, Dataset, Features, InputError, Ints, option
from diabfw_datasets.papers import EarlyStage, Iraqi
from diabfw_datasets.pima import Pima
from diabfw_datasets.public import Card, PublicTable

_LABORATORY = ("Urea", "HbA1c", "Chol", "TG", "HDL", "LDL", "VLDL")
_SYMPTOMS = (
    *("visual blurring", "Itching", "Irritability", "delayed healing"),
    *("partial paresis", "muscle stiffness", "Alopecia", "Obesity"),
)
# In order, which matters to a convolution. No names means all of a table's columns.
_COLUMNS: dict[str, dict[type[PublicTable], tuple[str, ...]]] = {
    "listed": {Iraqi: ("AGE", *_LABORATORY, "BMI"), Pima: (), EarlyStage: _SYMPTOMS},
    "added": {Pima: (), Iraqi: _LABORATORY, EarlyStage: _SYMPTOMS},
}


@attrs.frozen
class Stitched(Dataset):
    """Pima's rows, each given columns of two other people who share only its outcome."""

    rows_per_class: int = option("Rows with each outcome.", 200, at_least=2, at_most=268)
    join: Literal["outcome", "random"] = option("What the three people of a row share.", "outcome")
    columns: Literal["listed", "added"] = option(
        "The 25 that the paper lists, or Pima's and then the 15 that it lacks.", "listed"
    )

    leak: ClassVar = "its rows are joined on the outcome, so no real patient could be scored"
    parts: ClassVar[tuple[type[PublicTable], ...]] = (Pima, Iraqi, EarlyStage)
    card: ClassVar = Card(
        source="Drawn afresh for each seed from pima, iraqi and early_stage",
        licence="Those of its three tables",
        citation="Those of its three tables",
        faults=(
            "A row mixes three people who share only the outcome, which the columns then give "
            "away.",
            "The Iraqi table has 103 non-cases for 200 places, so they are used again.",
        ),
    )

    def load(self, request: DataRequest) -> Cohort:
        if absent := [part for part in self.parts if not part.location().is_file()]:
            raise InputError(*(part.absence() for part in absent))
        random = np.random.default_rng(request.seed)
        parts = []
        for table, chosen in _COLUMNS[self.columns].items():
            cohort = table().load(DataRequest())
            names = chosen or cohort.predictors.names
            by_outcome = table is Pima or self.join == "outcome"
            rows = self._draw(cohort.outcome, by_outcome, random)
            part = cohort.predictors.select(map(cohort.predictors.names.index, names)).take(rows)
            named = [f"{n} (Iraqi)" if table is Iraqi and n in ("AGE", "BMI") else n for n in names]
            columns = (
                attrs.evolve(c, name=n, source=n) for c, n in zip(part.columns, named, strict=True)
            )
            parts.append(Features(part.values, tuple(columns)))
        joined = Features(
            np.hstack([p.values for p in parts]), tuple(c for p in parts for c in p.columns)
        )
        outcome = np.repeat([0, 1], self.rows_per_class)
        return Cohort(predictors=joined, outcome=outcome, positive="diabetes in all three tables")

    def _draw(self, outcome: Ints, by_outcome: bool, random: np.random.Generator) -> Ints:
        pools = [np.flatnonzero((outcome == label) | (not by_outcome)) for label in (0, 1)]
        return np.concatenate(
            [np.resize(random.permutation(pool), self.rows_per_class) for pool in pools]
        )
