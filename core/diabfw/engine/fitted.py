"""A fitted graph: what scores new rows. It keeps no training rows of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np

from diabfw.contracts.data import Ballots, Features, Floats, Ints, side_by_side
from diabfw.contracts.stages import Combiner, Scorer, Transformer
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

    def transform_training(self, features: Features) -> Features:
        with blaming(self.use):
            output = self.transformer.transform_training(acceptable(self.use, features))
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


FittedResult: TypeAlias = FittedModel | FittedVote


def ballots(scores: Sequence[Floats], thresholds: Sequence[float]) -> Ballots:
    stacked = np.column_stack(scores)
    return Ballots(stacked, stacked > np.asarray(thresholds))


def models_of(result: FittedResult) -> list[FittedModel]:
    if isinstance(result, FittedModel):
        return [result]
    return list(dict.fromkeys(model for member in result.members for model in models_of(member)))
