"""InterpretML's explainable boosting machine, as a plugin for diabfw."""

from typing import Any

import attrs

from diabfw import Context, option
from diabfw_kit.estimators import EstimatorClassifier


@attrs.frozen
class Ebm(EstimatorClassifier):
    """An additive model of boosted shape functions (Nori et al. 2019)."""

    api_version = 1
    imports = ("interpret.glassbox",)

    interactions: int = option("Pairs of variables to model together.", 0, at_least=0)
    outer_bags: int = option("Models to average.", 4, at_least=1)

    def build(self, context: Context) -> Any:
        from interpret.glassbox import ExplainableBoostingClassifier

        return ExplainableBoostingClassifier(
            **attrs.asdict(self), n_jobs=1, random_state=context.seed
        )
