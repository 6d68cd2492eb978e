"""Any other classifier of scikit-learn."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs

from diabfw import Context, Fault, InputError, Ints, option, suggest
from diabfw_kit.estimators import EstimatorClassifier
from diabfw_kit.wording import settings_of

_OURS_TO_SET = ("random_state", "n_jobs")
_MOST_ROWS = dict.fromkeys(("SVC", "NuSVC"), 50_000) | dict.fromkeys(
    ("GaussianProcessClassifier", "LabelPropagation", "LabelSpreading"), 10_000
)
_REWEIGHTING = ("class_weight", "priors", "class_prior", "fit_prior")


@functools.cache
def _classifiers() -> dict[str, Any]:
    from sklearn.utils.discovery import all_estimators

    return dict(all_estimators("classifier"))


@attrs.frozen
class ByName(EstimatorClassifier):
    """A scikit-learn classifier, by its class name. Nothing outside scikit-learn can be named."""

    name: str = option("Its class, such as `GradientBoostingClassifier`.")
    params: dict[str, Any] = option("Its parameters; tune one as `params.NAME`.", {})

    example: ClassVar = {"name": "GradientBoostingClassifier", "params": {"max_depth": 2}}

    def __attrs_post_init__(self) -> None:
        if self.name not in _classifiers():
            advice = suggest(self.name, _classifiers())
            raise InputError(
                Fault("name", f"scikit-learn has no classifier {self.name!r}. {advice}")
            )
        try:
            known = _classifiers()[self.name]().get_params(deep=False).keys() - set(_OURS_TO_SET)
        except TypeError:
            fix = "use [ensembles] to combine models"
            raise InputError(Fault("name", f"{self.name} wraps other estimators; {fix}")) from None
        if unknown := sorted(self.params.keys() - known):
            hints = {key: suggest(key, sorted(known)) for key in unknown}
            raise InputError(*(Fault(f"params.{k}", f"cannot be set. {hints[k]}") for k in unknown))
        self.build(Context())._validate_params()

    def objections(self, outcome: Ints) -> Iterator[str]:
        if len(outcome) > (most := _MOST_ROWS.get(self.name, len(outcome))):
            yield (
                f"{self.name} cannot scale to {len(outcome):,} training rows (the limit is "
                f"{most:,}); use lightgbm or logistic"
            )

    @property
    def gives_risk(self) -> bool:
        reweighted = any(key in self.params for key in _REWEIGHTING)
        return hasattr(self.build(Context()), "predict_proba") and not reweighted

    def build(self, context: Context) -> Any:
        estimator = _classifiers()[self.name](**self.params)
        if "random_state" in estimator.get_params(deep=False):
            estimator.set_params(random_state=context.seed)
        return estimator

    def describe(self) -> str:
        return f"scikit-learn's {self.name} was fitted {settings_of(self, 'name')}."
