"""A fitted graph: what scores new rows. It keeps no training rows of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from diabfw.contracts.data import Ballots, Column, Features, Floats, Ints, side_by_side
from diabfw.contracts.stages import Calibration, Combiner, Scorer, Transformer
from diabfw.engine.guards import acceptable, blaming, checked_features, checked_scores
from diabfw.engine.once import Memo
from diabfw.recipe.graph import Use

OWN_THRESHOLD = 0.5


@attrs.frozen(eq=False)
class Batch:
    """Rows to score. Nodes that several models share are computed once for it."""

    features: Features
    test_outcome: Ints | None = None
    """Given only where a published protocol fits a step again on the test rows."""
    memo: Memo = attrs.Factory(Memo)


def join(names: Sequence[str], parts: Sequence[Features]) -> Features:
    if len(parts) == 1:
        return parts[0]
    labelled = [
        Features(part.values, tuple(attrs.evolve(column, block=name) for column in part.columns))
        for name, part in zip(names, parts, strict=True)
    ]
    return side_by_side(labelled)


@attrs.frozen(eq=False)
class FittedStep:
    use: Use
    transformer: Transformer
    refit: Callable[[Features, Ints], Transformer] | None = None

    def transform(self, features: Features, test_outcome: Ints | None = None) -> Features:
        with blaming(self.use):
            transformer = self.transformer
            if self.refit and test_outcome is not None:
                transformer = self.refit(features, test_outcome)
            output = transformer.transform(acceptable(self.use, features))
            return checked_features(output, len(features))


@attrs.frozen(eq=False)
class FittedFeatures:
    name: str
    inputs: "tuple[FittedFeatures, ...]"
    steps: tuple[FittedStep, ...]

    def transform(self, batch: Batch) -> Features:
        return batch.memo(self, lambda: self._transform(batch))

    def _transform(self, batch: Batch) -> Features:
        features = batch.features
        if self.inputs:
            names = [each.name for each in self.inputs]
            features = join(names, [each.transform(batch) for each in self.inputs])
        for step in self.steps:
            features = step.transform(features, batch.test_outcome)
        return features


@attrs.frozen(eq=False)
class FittedModel:
    name: str
    use: Use
    features: FittedFeatures
    scorer: Scorer
    tuned: Mapping[str, Any] = attrs.Factory(dict)

    def score(self, batch: Batch) -> Floats:
        return batch.memo(self, lambda: self.score_features(self.features.transform(batch)))

    def score_features(self, features: Features) -> Floats:
        with blaming(self.use):
            return checked_scores(self.scorer.score(acceptable(self.use, features)), len(features))

    def details(self) -> dict[str, Any]:
        return ({"tuned": dict(self.tuned)} if self.tuned else {}) | self.scorer.details()


@attrs.frozen(eq=False)
class FittedVote:
    name: str
    use: Use
    members: "tuple[FittedResult, ...]"
    thresholds: tuple[float, ...]
    combiner: Combiner

    def score(self, batch: Batch) -> Floats:
        return batch.memo(self, lambda: self.combine([each.score(batch) for each in self.members]))

    def combine(self, scores: Sequence[Floats]) -> Floats:
        with blaming(self.use):
            combined = self.combiner.combine(ballots(scores, self.thresholds))
            return checked_scores(combined, len(scores[0]))

    def details(self) -> dict[str, Any]:
        return self.combiner.details()


FittedResult: TypeAlias = FittedModel | FittedVote


def ballots(scores: Sequence[Floats], thresholds: Sequence[float]) -> Ballots:
    stacked = np.column_stack(scores)
    return Ballots(stacked, stacked > np.asarray(thresholds))


def models_of(result: FittedResult) -> list[FittedModel]:
    if isinstance(result, FittedModel):
        return [result]
    return list(dict.fromkeys(model for member in result.members for model in models_of(member)))


@attrs.frozen(eq=False)
class Predictor:
    """A model gives a score; a threshold makes it a decision; recalibration makes it a risk."""

    result: FittedResult
    threshold: float
    calibration: tuple[Use, Calibration] | None
    odds_factor: float = 1.0
    """From the training rows' share of cases to the population's."""

    def score(self, features: Features) -> Floats:
        return self.result.score(Batch(features))

    def risk(self, scores: Floats) -> Floats:
        risks = scores
        if self.calibration is not None:
            use, calibration = self.calibration
            with blaming(use):
                risks = checked_scores(calibration.risk(scores), len(scores))
        return scale_odds(risks, self.odds_factor)

    def inputs(self, features: Features) -> Features:
        """What its classifier is given; for an ensemble, its widest member's."""
        batch = Batch(features)
        given = (model.features.transform(batch) for model in models_of(self.result))
        return max(given, key=lambda each: len(each.columns))

    def importances(self, features: Features) -> list[tuple[Column, float]]:
        """Its classifier's own measure of each input column, where it has one."""
        values = self.result.scorer.importances() if isinstance(self.result, FittedModel) else None
        if values is None:
            return []
        return list(
            zip(self.inputs(features.take(slice(1))).columns, map(float, values), strict=True)
        )

    def details(self) -> dict[str, Any]:
        recalibrated = self.calibration is not None
        return {"threshold": self.threshold, "recalibrated": recalibrated} | self.result.details()


def odds_factor(prevalence: float | None, outcome: Ints) -> float:
    if prevalence is None:
        return 1.0
    share = float(outcome.mean())
    return prevalence / (1 - prevalence) * (1 - share) / share


def scale_odds(risks: Floats, factor: float) -> Floats:
    return risks if factor == 1 else factor * risks / (factor * risks + (1 - risks))
