"""The findings in plain words."""

from collections.abc import Iterator, Sequence

from diabfw import Values
from diabfw_kit.report import metric_name
from diabfw_reproduce.findings import Checked, Judged, Reproduction
from diabfw_reproduce.verdicts import Difference, Spread

RULE = (
    "Each figure is a mean over seeds, with the 95% interval for one more seed. A claim is "
    "consistent with a protocol if it lies in that interval, allowing for its printed digits; "
    "otherwise it is above or below. Only the leak-free figures say what new patients would get."
)
QUICK = "This is a quick run: it has only the headline figures, from few seeds."

_RELATIONS = {"consistent": "consistent with", "above": "above", "below": "below"}


def split_name(evaluation: Values) -> str:
    if evaluation["use"] == "holdout":
        tested = round(100 * float(str(evaluation["test_size"])))
        return f"{100 - tested}:{tested}"
    return (
        f"{evaluation['folds']} folds" if evaluation["use"] == "kfold" else str(evaluation["use"])
    )


def claimed(claim: Checked) -> str:
    return f"{claim.claimed:.{claim.digits}f}"


def in_text(metric: str) -> str:
    name = metric_name(metric)
    return name if name[:2].isupper() or name[1:2].isdigit() else name[0].lower() + name[1:]


def with_interval(found: Spread | Difference | None, sign: str = "") -> str:
    if found is None:
        return "not run"
    if found.low is None or found.high is None:
        return f"{found.mean:{sign}.3f}"
    return f"{found.mean:{sign}.3f} ({found.low:{sign}.3f} to {found.high:{sign}.3f})"


def seeds_of(claim: Checked) -> int:
    spreads = filter(None, (claim.as_published.spread, claim.leak_free.spread))
    return max((len(each.values) for each in spreads), default=0)


def _against(judged: Judged, what: str) -> str:
    if judged.spread is None:
        return f"could not be set against {what}"
    relation = _RELATIONS.get(judged.verdict)
    verb = f"is {relation}" if relation else "has too few seeds to be judged against"
    return f"{verb} {what} at {with_interval(judged.spread)}"


def _of_a_table(found: Reproduction, name_it: bool) -> Iterator[str]:
    claim = found.claims[0]
    start = f"{f'On {found.table}, the' if name_it else 'The'} claimed {in_text(claim.metric)}"
    if not claim.as_published.spread and not claim.leak_free.spread:
        yield f"{start} of {claimed(claim)} was not run."
        for each in found.stand_ins[:1]:
            if each.as_published and each.leak_free:
                first, second = (
                    side.metrics["auc"] for side in (each.as_published, each.leak_free)
                )
                yield (
                    f"On a stand-in ({each.name}), its protocol gives an AUC of {first:.3f}, "
                    f"against {second:.3f} leak-free."
                )
        return
    free = _against(claim.leak_free, "a leak-free run")
    if found.departures:
        ours = "its protocol" + " as we infer it" * all(d.inferred for d in found.departures)
        free = f"{_against(claim.as_published, ours)}, and {free}"
    yield f"{start} of {claimed(claim)} {free}."
    if claim.depends_on_the_reading:
        yield "The verdict on its protocol changes with how the text is read."
    elif any(each.depends_on_the_reading for each in found.claims):
        yield "Verdicts on some of its other figures change with how the text is read."


def of_a_paper(recipes: Sequence[Reproduction]) -> str:
    shown = [found for found in recipes if found.headline] or recipes
    return " ".join(text for found in shown for text in _of_a_table(found, len(shown) > 1))


def tally(found: Reproduction) -> str:
    """How many of a recipe's figures got each verdict."""

    def counted(side: str) -> str:
        verdicts = [getattr(claim, side).verdict for claim in found.claims]
        return ", ".join(f"{verdicts.count(each)} {each}" for each in sorted(set(verdicts)))

    return (
        f"Figures: {len(found.claims)}. As published: {counted('as_published')}. Leak-free: "
        f"{counted('leak_free')}."
    )
