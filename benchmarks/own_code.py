"""Shipped recipes with our random numbers, Adam and forests, and with the libraries' instead.

Usage: own_code.py. Each of ours must save a tenth of a recipe's time.
"""

import functools
import sys

from harness import QUICK, header, row, scratch, timed


def jaxs_numbers(implementation):
    import jax

    from diabfw_kit.networks import trainer

    trainer.new_key = functools.partial(jax.random.key, impl=implementation)


def optaxs_adam():
    import optax

    from diabfw_kit.networks.optimizers import OPTIMIZERS

    OPTIMIZERS["adam"] = optax.scale_by_adam(eps=1e-7)


def scikit_learns_forests():
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

    from diabfw_classifiers.forest import Forest
    from diabfw_classifiers.trees import ExtraTrees, RandomForest

    def fit(self, train, context):
        most = self.max_samples if (self.max_samples or len(train)) < len(train) else None
        is_extra = isinstance(self, ExtraTrees)
        grown = (ExtraTreesClassifier if is_extra else RandomForestClassifier)(
            self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            max_features=None if self.max_features == "all" else self.max_features,
            bootstrap=bool(most or not is_extra),
            max_samples=most,
            random_state=context.seed,
        ).fit(train.features.values, train.outcome, train.weight)
        trees = [each.tree_ for each in grown.estimators_]
        return Forest.of(trees, [t.value[:, 0, 1] for t in trees], grown.feature_importances_)

    RandomForest.fit = functools.wraps(RandomForest.fit)(fit)


SWAPS = {
    "JAX's threefry": ("xgb_dnn_vote_5fold", functools.partial(jaxs_numbers, "threefry2x32")),
    "JAX's rbg": ("xgb_dnn_vote_5fold", functools.partial(jaxs_numbers, "rbg")),
    "Optax's Adam": ("ddlnn", optaxs_adam),
    "Optax's Adam, in a larger network": ("ddlnn_tuned --set=evaluation.folds=2", optaxs_adam),
    "scikit-learn's forests": ("screening", scikit_learns_forests),
}


def seconds(recipe, swap):
    options = *recipe.split(), *QUICK, "--out=out", "--overwrite"
    return timed(sys.executable, __file__, swap, "run", *options).seconds


def main():
    header("Recipe", "Ours, s", "In its place", "Seconds", "Saved")
    ours = functools.cache(lambda recipe: seconds(recipe, "none"))
    for name, (recipe, _) in SWAPS.items():
        theirs = seconds(recipe, name)
        row(recipe, ours(recipe), name, theirs, f"{1 - ours(recipe) / theirs:.0%}")


if __name__ == "__main__" and sys.argv[1:]:
    from diabfw import cli

    if swap := SWAPS.get(sys.argv.pop(1)):
        swap[1]()
    cli.main()
elif __name__ == "__main__":
    with scratch():
        main()
