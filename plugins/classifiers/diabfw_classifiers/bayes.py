"""Naive Bayes."""

import attrs
import numpy as np

from diabfw import Classifier, Context, Features, Floats, Sample, Scorer, option
from diabfw_kit.logistic import expit
from diabfw_kit.wording import settings_of


@attrs.frozen(eq=False)
class TwoGaussians(Scorer):
    means: Floats
    variances: Floats
    prior_log_odds: float

    def score(self, features: Features) -> Floats:
        non_case, case = (
            np.sum((features.values - mean) ** 2 / variance + np.log(variance), axis=1)
            for mean, variance in zip(self.means, self.variances, strict=True)
        )
        return expit(self.prior_log_odds + (non_case - case) / 2)


@attrs.frozen
class NaiveBayes(Classifier):
    """Gaussian naive Bayes."""

    var_smoothing: float = option("The share of the largest variance added to each.", 1e-9, above=0)

    def fit(self, train: Sample, context: Context) -> TwoGaussians:
        values = np.asarray(train.features.values, dtype=float)
        classes = [values[train.outcome == label] for label in (0, 1)]
        smoothing = self.var_smoothing * (values.var(axis=0).max() or 1)
        return TwoGaussians(
            np.array([rows.mean(axis=0) for rows in classes]),
            np.array([rows.var(axis=0) + smoothing for rows in classes]),
            float(np.log(len(classes[1]) / len(classes[0]))),
        )

    def describe(self) -> str:
        return f"Gaussian naive Bayes was fitted {settings_of(self)}."
