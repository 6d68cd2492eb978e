"""Trees and forests, grown by scikit-learn's tree builders."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

from diabfw import Context, Ints, Sample, option
from diabfw_classifiers.forest import Forest
from diabfw_kit.weighting import WeightedClassifier
from diabfw_kit.wording import settings_of

_TREES_IN_A_BLOCK = 10
_ROWS_WORTH_SHARING = 20_000
_COUNT = {"at_least": 1, "at_most": 100_000}

FeatureCount = Literal["sqrt", "log2", "all"] | int | float


def _tried(default: str) -> Any:
    doc = "Features tried at a split: a count or share."
    return option(doc, default, above=0, as_a_share_at_most=1)


@attrs.frozen(slots=False)
class DecisionTree(WeightedClassifier):
    """One classification tree (CART)."""

    max_depth: int | None = option("Levels of splits; unlimited if absent.", None, at_least=1)
    min_samples_leaf: int = option("The fewest rows in a leaf.", 1, at_least=1)
    min_samples_split: int = option("The fewest rows in a node that is split.", 2, at_least=2)
    criterion: Literal["gini", "entropy"] = option("The impurity that splits reduce.", "gini")
    max_features: FeatureCount = _tried("all")

    accepts: ClassVar = frozenset({"weights"})
    imports: ClassVar[tuple[str, ...]] = ("sklearn.tree", "scipy")
    _splitter: ClassVar[str] = "best"

    def _trees(self) -> int:
        return 1

    def fit(self, train: Sample, context: Context) -> Forest:
        values = np.asfortranarray(train.features.values, dtype=np.float32)
        outcome, weights = train.outcome.astype(float), self.row_weights(train)

        def grow_block(first: int) -> list[Any]:
            # scikit-learn's forests spend more on checking and cloning than on a small tree.
            import sklearn

            random = np.random.RandomState(np.random.PCG64([context.seed, first]))
            grower, grown = self._grower(values.shape[1], random), []
            with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
                for _ in range(min(_TREES_IN_A_BLOCK, self._trees() - first)):
                    context.checkpoint()
                    rows, counts = self._draw(len(values), random)
                    while not np.ptp(outcome[rows]):  # A tree of one class would not know which.
                        rows, counts = self._draw(len(values), random)
                    chosen = np.asfortranarray(values[rows])
                    grown.append(
                        grower.fit(
                            chosen, outcome[rows], weights[rows] * counts, check_input=False
                        ).tree_
                    )
            return grown

        threads = context.cores if len(train) >= _ROWS_WORTH_SHARING else context.threads
        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            blocks = each(grow_block, range(0, self._trees(), _TREES_IN_A_BLOCK))
            trees = [tree for block in blocks for tree in block]
        importance = np.sum([tree.compute_feature_importances() for tree in trees], axis=0)
        return Forest.of(trees, [tree.value[:, 0, -1] for tree in trees], importance)

    def _draw(self, rows: int, random: np.random.RandomState) -> tuple[Ints | slice, Ints | int]:
        """The rows of one tree, and how often each counts."""
        return slice(None), 1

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

    def describe(self) -> str:
        return f"One classification tree was fitted {settings_of(self)}."


@attrs.frozen(slots=False)
class RandomForest(DecisionTree):
    """Trees on bootstrap samples, each split trying a few features (Breiman 2001)."""

    n_estimators: int = option("The number of trees.", 100, **_COUNT)
    max_features: FeatureCount = _tried("sqrt")

    max_samples: int | None = option(
        "The most rows that one tree draws, with replacement.", None, at_least=2
    )

    _bootstrap: ClassVar[bool] = True

    def _trees(self) -> int:
        return self.n_estimators

    def _draw(self, rows: int, random: np.random.RandomState) -> tuple[Ints | slice, Ints | int]:
        size = min(rows, self.max_samples or rows)
        if not self._bootstrap:
            return slice(None) if size == rows else random.permutation(rows)[:size], 1
        drawn = random.randint(rows, size=size)
        if size < rows:
            return np.unique(drawn, return_counts=True)
        return slice(None), np.bincount(drawn, minlength=rows)

    def describe(self) -> str:
        return f"A random forest was fitted {settings_of(self)}."


@attrs.frozen
class ExtraTrees(RandomForest):
    """Trees on all rows, with random split points (Geurts et al. 2006)."""

    max_samples: int | None = option(
        "The most rows that one tree draws, without replacement.", None, at_least=2
    )

    _bootstrap: ClassVar[bool] = False
    _splitter: ClassVar[str] = "random"

    def describe(self) -> str:
        return f"A forest of extra trees was fitted {settings_of(self)}."


@attrs.frozen
class Bagging(RandomForest):
    """Trees on bootstrap samples, each split trying every feature (Breiman 1996)."""

    n_estimators: int = option("The number of trees.", 10, **_COUNT)
    max_features: FeatureCount = _tried("all")

    def describe(self) -> str:
        return f"A bagged forest was fitted {settings_of(self)}."
