"""What a run's record says of its models."""

from collections.abc import Mapping

import attrs

from diabfw.contracts.options import Values


@attrs.frozen
class Estimate:
    """A metric with its 95% interval."""

    value: float | None
    low: float | None
    high: float | None
    reason: str = ""
    """Why it has no value."""
    note: str = ""
    """Why it rests on only some folds."""


@attrs.frozen
class ByFold:
    """A metric in each fold, as papers print it. The spread is not an interval."""

    values: tuple[float | None, ...]
    mean: float | None
    sd: float | None


@attrs.frozen
class Fit:
    """What one result chose in one fold."""

    repeat: int
    fold: int
    threshold: float
    """As a score."""
    recalibrated: bool
    tuned: Values = attrs.Factory(dict)
    description: str = ""
    """For a tuned model, its sentence with the settings that won."""
    details: Values = attrs.Factory(dict)
    """From `Fitted.details`."""
    risk_threshold: float | None = None
    """None where the run did not record it."""
    in_points: str = ""
    correction: Values = attrs.Factory(dict)
    """From `Predictor.correction`."""
    own_cutoff: bool = False
    """Whether the threshold is the one that its classifier came with."""


@attrs.frozen
class Optimism:
    """A metric on the rows that the model was fitted on, and how much that flatters it."""

    apparent: float
    optimism: float
    cross_validated: float | None


@attrs.frozen
class Performance:
    """How one model or ensemble did."""

    metrics: Mapping[str, Estimate]
    folds: Mapping[str, ByFold]
    fits: tuple[Fit, ...]
    label: str = ""
    """Its name with a caveat, where it has one."""
    optimism: Mapping[str, Optimism] = attrs.Factory(dict)
    """From a `Resampling`. Each of `metrics` is then the apparent value less its optimism."""
    note: str = ""
    """Why that correction was not the usual one."""


@attrs.frozen
class Baseline:
    """A model that the recipe's own must beat, on the same folds."""

    name: str
    description: str
    metrics: Mapping[str, Estimate]


@attrs.frozen
class Difference:
    """One model's metric less another's, on the same held-out rows, with its 95% interval."""

    metric: str
    of_model: float
    of_other: float
    value: float
    low: float | None
    high: float | None
    p: float | None
    """It is under 0.05 just where the interval leaves out 0."""
    threshold: float | None = None
    """For net benefit, the risk from which to act."""


@attrs.frozen
class Comparison:
    """Two models, each a result or a `Baseline`."""

    model: str
    other: str
    verdict: str
    """By the AUC's interval: `better`, `worse`, `cannot be told apart` or `the same`."""
    differences: tuple[Difference, ...]
    """That in AUC first."""
    asked: bool = False
    """Whether the recipe's `compare` names the pair."""


@attrs.frozen
class Recalibration:
    """New risks for a saved model, fitted to the cohort that validated it."""

    correction: Values
    """From `Predictor.correction`."""
    cutoff: str
    metrics: Mapping[str, Estimate]
    """With each fold's rows corrected by the other folds'."""
    folds: int
    equation: tuple[str, ...] = ()
    """The lines of the new model's, where it has one that may be shown."""
