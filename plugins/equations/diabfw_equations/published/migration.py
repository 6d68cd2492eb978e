"""`ada` and `findrisc` as models of formats 1 to 3 hold them, where a gap scores no points."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from diabfw import (
    Features,
    Floats,
    Scorer,
)
from diabfw_kit.logistic import expit, logit
from diabfw_kit.tables.words import SEXES, fold

Answers = Callable[[str], Floats]
"""An item's values: numbers, or 1 and 0. They are NaN where the table lacks the item."""


def _ada_points(answer: Answers) -> list[Any]:
    """Bang et al. (2009), with the question on gestational diabetes that the ADA added."""
    return [
        *(answer("age") >= years for years in (40, 50, 60)),
        *(answer("bmi") >= bmi for bmi in (25, 30, 40)),
        *(
            answer(item) == 1
            for item in ("male", "gestational_diabetes", "family_history", "hypertension")
        ),
        answer("active") == 0,
    ]


def _findrisc_points(answer: Answers) -> list[Any]:
    """The Finnish Diabetes Association's form, after Lindström and Tuomilehto (2003)."""
    age, bmi, waist, male = map(answer, ("age", "bmi", "waist", "male"))
    wide, wider = (
        np.where(np.isnan(male), np.nan, np.where(male == 1, *cuts))
        for cuts in ((94, 80), (102, 88))
    )
    return [
        *(2 * (age >= 45), age >= 55, age >= 65),
        *(bmi >= 25, 2 * (bmi > 30)),
        *(3 * (waist >= wide), waist > wider),
        2 * (answer("active") == 0),
        answer("daily_vegetables") == 0,
        2 * (answer("blood_pressure_medication") == 1),
        5 * (answer("high_glucose") == 1),
        np.maximum(
            5 * (answer("family_history") == 1), 3 * (answer("distant_family_history") == 1)
        ),
    ]


_FORMS = {"ada": _ada_points, "findrisc": _findrisc_points}


@attrs.frozen
class Questionnaire(Scorer):
    form: str
    columns: dict[str, str]
    lacking: tuple[str, ...]
    cutoff: int

    def points(self, features: Features) -> Floats:
        def answer(item: str) -> Floats:
            if item not in self.columns:
                return np.full(len(features), np.nan)
            values, levels = (
                features[self.columns[item]],
                features.column(self.columns[item]).levels,
            )
            if not levels:
                return values
            meanings = [
                {"male": 1, "female": 0}.get(SEXES.get(fold(level), ""), np.nan) for level in levels
            ]
            return np.asarray(
                np.take([*meanings, np.nan], np.nan_to_num(values, nan=-1).astype(int))
            )

        return np.asarray(np.sum(_FORMS[self.form](answer), axis=0), dtype=float)

    def score(self, features: Features) -> Floats:
        return expit((self.points(features) - self.cutoff + 0.5) / 2)

    def in_points(self, threshold: float) -> str:
        middle = self.cutoff - 0.5 + 2 * float(logit(np.array(threshold)))
        return f"{max(0, math.floor(middle + 1e-6) + 1)} points or more"
