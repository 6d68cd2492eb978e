"""The `class_weight` option that many classifiers share."""

from typing import Literal

import attrs
import numpy as np

from diabfw import Classifier, Floats, Ints, option


@attrs.frozen(slots=False)
class WeightedClassifier(Classifier):
    class_weight: Literal["balanced"] | None = option(
        "Weigh both classes equally. Its scores are then recalibrated.", None
    )

    @property
    def gives_risk(self) -> bool:
        return self.class_weight is None

    def row_weights(self, outcome: Ints) -> Floats:
        if self.class_weight is None:
            return np.ones(len(outcome))
        return (len(outcome) / 2 / np.bincount(outcome))[outcome]
