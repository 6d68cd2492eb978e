"""The analyses of every study."""

from diabfw import Defaults, hookimpl


@hookimpl
def diabfw_defaults() -> Defaults:
    return Defaults(
        analyses=(
            *("baselines", "curves", "subgroups", "description", "odds_ratios"),
            *("permutation", "shap", "tree_importance", "training_curves", "learned_features"),
        )
    )
