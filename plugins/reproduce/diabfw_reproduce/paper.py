"""A recipe's `[paper]`: what the paper claims, and how it differs from a leak-free study."""

import attrs

import diabfw
from diabfw import Departure, InputError, Metric, Recipe, Values, option


@attrs.frozen
class Claim:
    model: str = option("The result that the paper reports.")
    metric: str = option("Its metric.")
    value: float = option("The figure as printed, as a share rather than a percentage.")
    evaluation: Values | None = option("The split it was measured on, if not the recipe's.", None)
    private: str = option("The cohort that it was measured on, if nobody else can get that.", "")

    def __attrs_post_init__(self) -> None:
        try:
            diabfw.component(Metric, self.metric)
        except InputError as error:
            raise InputError(*error.under("metric")) from None


@attrs.frozen
class Paper:
    """The paper that the recipe reproduces."""

    name: str = option("Shared by the recipes of one paper; by default, the recipe's name.", "")
    method: str = option("The method, in a few sentences.", "")
    citation: str = option("The paper that this recipe reproduces.", "")
    assumptions: tuple[str, ...] = option("Choices that fill the paper's gaps.", ())
    seeds: int = option("Seeds that `diabfw reproduce` runs by default.", 20, at_least=3)
    claims: tuple[Claim, ...] = option("The figures that the paper reports.", ())
    protocol: dict[str, Departure] = option("Overrides that apply with `--as-published`.", {})


def paper_of(recipe: Recipe) -> Paper:
    paper = recipe.tables.get("paper")
    return paper if isinstance(paper, Paper) else Paper()
