"""A recipe's `[paper]`: what the paper claims, and how it differs from a leak-free study."""

from collections.abc import Iterable, Iterator

import attrs

import diabfw
from diabfw import Departure, InputError, Metric, Recipe, Values, option


def _check_metrics(path: str, names: Iterable[str]) -> None:
    for name in names:
        try:
            diabfw.component(Metric, name)
        except InputError as error:
            raise InputError(*error.under(path)) from None


@attrs.frozen
class Claim:
    model: str = option("The result that the paper reports.")
    metric: str = option("Its metric.", "")
    value: float | None = option(
        "The figure as printed, as a share rather than a percentage.", None
    )
    figures: dict[str, float] = option("Several figures by metric, in place of those two.", {})
    digits: int | None = option(
        "Decimals printed; by default the value's, and two or more.", None, at_least=1, at_most=9
    )
    evaluation: Values | None = option("The split it was measured on, if not the recipe's.", None)
    private: str = option("The cohort that it was measured on, if nobody else can get that.", "")
    source: str = option("Where it is printed.", "")
    seeds: int | None = option("Its own number of seeds.", None, at_least=3)

    def __attrs_post_init__(self) -> None:
        if bool(self.figures) == bool(self.metric) or bool(self.metric) == (self.value is None):
            raise ValueError("give either metric and value, or figures")
        _check_metrics("figures" if self.figures else "metric", self.figures or [self.metric])
        for figure in self.each():
            least, most = diabfw.component(Metric, figure.metric).limits
            if not least <= figure.value <= most:
                raise ValueError(
                    f"{figure.metric} lies from {least:g} to {most:g}, not at {figure.value:g}; "
                    "write a percentage as a share"
                )

    def each(self) -> Iterator[Figure]:
        for metric, value in (self.figures or {self.metric: self.value or 0.0}).items():
            digits = self.digits or max(2, len(f"{value:.9f}".rstrip("0").partition(".")[2]))
            yield Figure(self, metric, value, digits)


@attrs.frozen(eq=False)
class Figure:
    claim: Claim
    metric: str
    value: float
    digits: int


@attrs.frozen
class Reading:
    """Another way to read the text than the recipe's own."""

    why: str = option("Why it is plausible.")
    set: Values = option("Overrides, applied after the protocol's.", {})
    without: tuple[str, ...] = option("Departures that it lacks.", ())
    models: tuple[str, ...] = option("The results to measure, if not all that have claims.", ())


@attrs.frozen
class Contrast:
    """What the paper set out to show."""

    claim: str = option("In a sentence.")
    model: str = option("The result that it says is better.")
    against: tuple[str, ...] = option("Than the best of these.")
    metric: str = option("By this metric.", "accuracy")

    def __attrs_post_init__(self) -> None:
        _check_metrics("metric", [self.metric])
        if not self.against:
            raise ValueError("against needs at least one result")
        if self.model in self.against:
            raise ValueError(f"{self.model!r} cannot be compared with itself")


@attrs.frozen
class StandIn:
    """Another table to try the protocol on, where the paper's own cannot be had."""

    why: str = option("What it is, and how it is like the paper's.")
    data: Values = option("Its `[data]`.")


@attrs.frozen
class Paper:
    """The paper that the recipe reproduces."""

    name: str = option("Shared by the recipes of one paper; by default, the recipe's name.", "")
    method: str = option("The method, in a few sentences.", "")
    citation: str = option("The paper that this recipe reproduces.", "")
    assumptions: tuple[str, ...] = option("Choices that fill the paper's gaps.", ())
    seeds: int = option("Seeds that `diabfw reproduce` runs by default.", 20, at_least=3)
    claims: tuple[Claim, ...] = option("The paper's figures, its headline first.", ())
    table: str = option("What to call its table; by default, its dataset's name.", "")
    label: str = option("What the summary calls it; by default, the title.", "")
    headline: bool = option("Whether its first claim has a row in the summary.", True)
    quick_seeds: int = option("Seeds with `--quick`; 0 leaves it out.", 3, at_least=0)
    effects: bool = option("Whether to measure what each departure adds.", True)
    reading: str = option("How this recipe reads the text, where there are other `readings`.", "")
    readings: dict[str, Reading] = option("Other plausible readings, named before any is run.", {})
    contrast: Contrast | None = option("The paper's central comparison.", None)
    stand_ins: dict[str, StandIn] = option("Tables that stand in for one that is absent.", {})
    protocol: dict[str, Departure] = option("Overrides that apply with `--as-published`.", {})

    def figures(self) -> list[Figure]:
        return [figure for claim in self.claims for figure in claim.each()]


def paper_of(recipe: Recipe) -> Paper:
    paper = recipe.tables.get("paper")
    return paper if isinstance(paper, Paper) else Paper()
