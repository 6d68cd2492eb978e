"""Trees and forests, grown by scikit-learn's tree builders."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from diabfw import Classifier, Context, Floats, Sample, option
from diabfw_classifiers.forest import Forest
from diabfw_kit.weighting import WeightedClassifier

_TREES_IN_A_BLOCK = 10
_COUNT = {"at_least": 1, "at_most": 100_000}

FeatureCount = Literal["sqrt", "log2", "all"] | int | float


@attrs.frozen(slots=False)
class DecisionTree(WeightedClassifier):
    """One classification tree (CART)."""

    max_depth: int | None = option("Levels of splits; unlimited if absent.", None, at_least=1)
    min_samples_leaf: int = option("The fewest rows in a leaf.", 1, at_least=1)
    min_samples_split: int = option("The fewest rows in a node that is split.", 2, at_least=2)
    criterion: Literal["gini", "entropy"] = option("The impurity that splits reduce.", "gini")
    max_features: FeatureCount = option(
        "Features tried at a split: a count or share.", "all", above=0
    )

    imports: ClassVar[tuple[str, ...]] = ("sklearn.tree",)
    _bootstrap: ClassVar[bool] = False
    _splitter: ClassVar[str] = "best"

    def __attrs_post_init__(self) -> None:
        if isinstance(self.max_features, float) and self.max_features > 1:
            raise ValueError(f"max_features as a share is at most 1.0, not {self.max_features}")

    def _trees(self) -> int:
        return 1

    def fit(self, train: Sample, context: Context) -> Forest:
        values = np.asfortranarray(train.features.values, dtype=np.float32)
        outcome, weights = train.outcome.astype(float), self.row_weights(train.outcome)

        def grow_block(first: int) -> list[Any]:
            # scikit-learn's forests spend more on checking and cloning than on a small tree.
            import sklearn

            random = np.random.RandomState(np.random.PCG64([context.seed, first]))
            grower, grown = self._grower(values.shape[1], random), []
            with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
                for _ in range(min(_TREES_IN_A_BLOCK, self._trees() - first)):
                    context.checkpoint()
                    drawn = weights * self._draw(len(values), random)
                    grown.append(grower.fit(values, outcome, drawn, check_input=False).tree_)
            return grown

        with ThreadPoolExecutor(context.threads) as pool:
            each = pool.map if context.threads > 1 else map
            blocks = each(grow_block, range(0, self._trees(), _TREES_IN_A_BLOCK))
            trees = [tree for block in blocks for tree in block]
        importance = np.sum([tree.compute_feature_importances() for tree in trees], axis=0)
        return Forest.of(trees, [tree.value[:, 0, -1] for tree in trees], importance)

    def _draw(self, rows: int, random: np.random.RandomState) -> Floats | float:
        if not self._bootstrap:
            return 1.0
        return np.bincount(random.randint(rows, size=rows), minlength=rows).astype(float)

    def _grower(self, features: int, random: np.random.RandomState) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        tried = features if self.max_features == "all" else self.max_features
        options = {
            "splitter": self._splitter,
            "max_depth": self.max_depth,
            "min_samples_leaf": self.min_samples_leaf,
            "min_samples_split": self.min_samples_split,
            "max_features": min(tried, features) if isinstance(tried, int) else tried,
            "random_state": random,
        }
        if self.criterion == "entropy":
            return DecisionTreeClassifier(criterion="entropy", **options)
        # The variance of 0s and 1s is half their Gini impurity, and the regressor starts faster.
        return DecisionTreeRegressor(**options)


@attrs.frozen(slots=False)
class RandomForest(DecisionTree):
    """Trees on bootstrap samples, each split trying a few features (Breiman 2001)."""

    n_estimators: int = option("The number of trees.", 100, **_COUNT)
    max_features: FeatureCount = option(
        "Features tried at a split: a count or share.", "sqrt", above=0
    )

    _bootstrap: ClassVar[bool] = True

    def _trees(self) -> int:
        return self.n_estimators


@attrs.frozen
class ExtraTrees(RandomForest):
    """Trees on all rows, with random split points (Geurts et al. 2006)."""

    _bootstrap: ClassVar[bool] = False
    _splitter: ClassVar[str] = "random"


@attrs.frozen
class Bagging(RandomForest):
    """Trees on bootstrap samples, each split trying every feature (Breiman 1996)."""

    n_estimators: int = option("The number of trees.", 10, **_COUNT)
    max_features: FeatureCount = option(
        "Features tried at a split: a count or share.", "all", above=0
    )


@attrs.frozen
class AdaBoost(Classifier):
    """Boosted small trees (SAMME). Its scores huddle around 0.5, so they are recalibrated."""

    n_estimators: int = option("The most trees.", 50, **_COUNT)
    learning_rate: float = option("Shrinks each tree's say.", 1.0, above=0)
    max_depth: int = option("Levels of splits in each tree.", 1, at_least=1)

    imports: ClassVar[tuple[str, ...]] = ("sklearn.ensemble",)

    @property
    def gives_risk(self) -> bool:
        return False

    def fit(self, train: Sample, context: Context) -> Forest:
        from sklearn.ensemble import AdaBoostClassifier
        from sklearn.tree import DecisionTreeClassifier

        boosted = AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=self.max_depth),
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            random_state=context.seed,
        ).fit(np.asfortranarray(train.features.values, dtype=np.float32), train.outcome)
        trees = [estimator.tree_ for estimator in boosted.estimators_]
        says = boosted.estimator_weights_[: len(trees)]
        votes = [
            np.where(tree.value[:, 0].argmax(axis=1) == 1, 2, -2) * say / says.mean()
            for tree, say in zip(trees, says, strict=True)
        ]
        return attrs.evolve(Forest.of(trees, votes, boosted.feature_importances_), logistic=True)
