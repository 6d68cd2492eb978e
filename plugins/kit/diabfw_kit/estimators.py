"""Makes a classifier plugin of any estimator with scikit-learn's interface."""

import sys
from abc import abstractmethod
from importlib import metadata
from typing import Any, ClassVar

import attrs

from diabfw import (
    Classifier,
    Context,
    Features,
    Floats,
    InputError,
    Sample,
    Scorer,
    State,
    from_state,
    to_state,
)
from diabfw_kit.logistic import expit

# skops leaves these out of its own list, because it cannot check their indices.
_SKLEARN_CONTAINERS = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
)


@attrs.frozen
class _Dumped:
    skops: bytes
    versions: dict[str, str]


@attrs.frozen(eq=False)
class FittedEstimator(Scorer):
    estimator: Any

    holds_rows: ClassVar[bool] = True  # Some do, and nothing tells which.

    def score(self, features: Features) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            risks: Floats = self.estimator.predict_proba(features.values)[:, 1]
            return risks
        return expit(self.estimator.decision_function(features.values))

    def importances(self) -> Floats | None:
        return getattr(self.estimator, "feature_importances_", None)

    def state(self) -> State:
        import skops.io

        return to_state(_Dumped(skops.io.dumps(self.estimator), _versions(self.estimator)))


class EstimatorClassifier(Classifier):
    """Subclasses give `build`. The fitted estimator is saved through skops, never pickled."""

    imports: ClassVar[tuple[str, ...]] = ("sklearn", "scipy")

    trusted: ClassVar[tuple[str, ...]] = ()
    """Qualified names of the types, other than its own, that the fitted estimator holds."""

    @abstractmethod
    def build(self, context: Context) -> object:
        """A new estimator, seeded with `context.seed`."""

    def fit(self, train: Sample, context: Context) -> FittedEstimator:
        estimator: Any = self.build(context)
        estimator.fit(train.features.values, train.outcome)
        return FittedEstimator(estimator)

    def restore(self, state: State) -> FittedEstimator:
        import skops.io

        blank, saved = self.build(Context()), from_state(state, _Dumped)
        if _versions(blank) != saved.versions:
            needed = " and ".join(f"{name} {version}" for name, version in saved.versions.items())
            raise InputError(f"its {type(blank).__name__} opens only under {needed}; install that")
        own = f"{type(blank).__module__}.{type(blank).__name__}"
        held = skops.io.get_untrusted_types(data=saved.skops)
        if refused := set(held) - {own, *self.trusted, *_SKLEARN_CONTAINERS}:
            raise InputError(
                f"holds types that its plugin does not trust: {', '.join(sorted(refused))}"
            )
        return FittedEstimator(skops.io.loads(saved.skops, trusted=held))


def _versions(estimator: object) -> dict[str, str]:
    """The minor versions of the libraries whose internals the saved estimator depends on."""
    package = type(estimator).__module__.partition(".")[0]
    found = {"scikit-learn": metadata.version("scikit-learn")}
    if package != "sklearn":
        found[package] = str(getattr(sys.modules[package], "__version__", "any"))
    return {name: ".".join(version.split(".")[:2]) for name, version in found.items()}
