"""A fitted graph: what scores new rows. It keeps no training rows of its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from diabfw.contracts.arrays import Floats, Ints
from diabfw.contracts.data import Ballots, Features, Sample, only_variables, side_by_side
from diabfw.contracts.options import Values
from diabfw.contracts.stages import Combiner, Rule, Scorer, Transformer
from diabfw.engine.guards import acceptable, blaming, checked_features, checked_scores
from diabfw.engine.once import Memo
from diabfw.engine.weighing import counted, trainable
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

    def transform_training(self, rows: Sample) -> Features:
        with blaming(self.use):
            given, seen = trainable(self.use, rows), counted(self.use, rows)
            output = checked_features(self.transformer.transform_sample(given), len(given))
        if seen.all():
            return output
        # A later stage may use the censored rows, as Cox's model does.
        values = np.empty((len(rows), len(output.columns)), output.values.dtype)
        values[seen], values[~seen] = (
            output.values,
            self.transform(rows.features.take(~seen)).values,
        )
        return Features(values, output.columns)


@attrs.frozen(eq=False)
class FittedFeatures:
    name: str
    inputs: tuple[FittedFeatures, ...]
    steps: tuple[FittedStep, ...]
    variables: tuple[str, ...] = ()

    def transform(self, batch: Batch) -> Features:
        return batch.memo(self, lambda: self._transform(batch))

    def needs(self, features: Features) -> list[str]:
        inherited = [name for each in self.inputs for name in each.needs(features)]
        return inherited or only_variables(features, self.variables).names

    def straight(self) -> tuple[FittedStep, ...] | None:
        """Every step from the table, unless sets were joined."""
        before = self.inputs[0].straight() if self.inputs else ()
        return None if self.inputs[1:] or before is None else before + self.steps

    def _transform(self, batch: Batch) -> Features:
        features = only_variables(batch.features, self.variables)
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
    further: tuple[FittedModel, ...] = ()
    """The same model for each further draw of a step that asks for several."""

    def score(self, batch: Batch) -> Floats:
        return batch.memo(self, lambda: self.score_afresh(batch))

    def score_afresh(self, batch: Batch) -> Floats:
        scores = [each._score_alone(batch) for each in (self, *self.further)]
        return np.asarray(sum(scores[1:], scores[0]) / len(scores))

    def _score_alone(self, batch: Batch) -> Floats:
        features = self.features.transform(batch)
        with blaming(self.use):
            return checked_scores(self.scorer.score(acceptable(self.use, features)), len(features))

    def needs(self, features: Features) -> Sequence[str]:
        given = self.features.needs(features)
        return (
            rule.needs(given)
            if (rule := rule_of(self)) and self.features.straight() == ()
            else given
        )

    def details(self) -> Values:
        return dict(_averaged([each.scorer.details() for each in (self, *self.further)]))


def _averaged(values: Sequence[Any]) -> Any:
    """The mean of numbers, also inside tables; otherwise the first."""
    first = values[0]
    if isinstance(first, Mapping):
        return {key: _averaged([each[key] for each in values if key in each]) for key in first}
    return float(np.mean(values)) if isinstance(first, float) else first


@attrs.frozen(eq=False)
class FittedVote:
    name: str
    use: Use
    members: tuple[FittedResult, ...]
    thresholds: tuple[float, ...]
    combiner: Combiner

    def score(self, batch: Batch) -> Floats:
        return batch.memo(self, lambda: self.combine([each.score(batch) for each in self.members]))

    def combine(self, scores: Sequence[Floats]) -> Floats:
        with blaming(self.use):
            combined = self.combiner.combine(ballots(scores, self.thresholds))
            return checked_scores(combined, len(scores[0]))


type FittedResult = FittedModel | FittedVote


def rule_of(result: FittedResult) -> Rule | None:
    return (
        result.scorer
        if isinstance(result, FittedModel) and isinstance(result.scorer, Rule)
        else None
    )


def ballots(scores: Sequence[Floats], thresholds: Sequence[float]) -> Ballots:
    stacked = np.column_stack(scores)
    return Ballots(stacked, stacked > np.asarray(thresholds))


def models_of(result: FittedResult) -> list[FittedModel]:
    if isinstance(result, FittedModel):
        return [result]
    return list(dict.fromkeys(model for member in result.members for model in models_of(member)))
