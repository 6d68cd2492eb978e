"""The counts in a run's record, as a page may show them."""

import itertools
import re
from collections.abc import Sequence

import attrs

from diabfw import FlowStep
from diabfw_kit.frames import SMALLEST_CELL

WITHHELD = "withheld"

_PATIENTS = (
    r"(?:other )?(?:rows?|values?|cases?|non-cases?|patients?|people|of them|censoring weights)"
)
_COUNT = re.compile(
    rf"(?<![\w.,])(\d[\d,]*)(?: of (?:its |these |the )?(\d[\d,]*))?(?= {_PATIENTS}\b)"
)


def is_few(count: float) -> bool:
    return 0 < count < SMALLEST_CELL


def shown(count: float) -> str:
    return f"fewer than {SMALLEST_CELL}" if is_few(count) else f"{count:,.0f}"


def without_small_counts(message: str) -> str:
    """With one small count all of them go, since the others would give it back."""
    for found in _COUNT.finditer(message):
        part, whole = (int((each or "0").replace(",", "")) for each in found.groups())
        if is_few(part) or is_few(whole - part):
            return _COUNT.sub(lambda each: "some" if each.start() else "Some", message)
    return message


@attrs.frozen
class Exclusion:
    """One step of the participant flow, or several that may only be counted together."""

    labels: tuple[str, ...]
    gone: int
    left: int
    unknown: int | None
    """Of those gone, the rows that could not be judged; None where that is withheld."""


def exclusions(flow: Sequence[FlowStep]) -> list[Exclusion]:
    """If all of them together remove only a few rows, the caller must withhold the first count."""
    found: list[Exclusion] = []
    for before, step in itertools.pairwise(flow):
        gone = before.rows - step.rows
        is_telling = is_few(step.unknown) or is_few(gone - step.unknown)
        found.append(
            Exclusion((step.label,), gone, step.rows, None if is_telling else step.unknown)
        )
    while len(removing := [n for n, each in enumerate(found) if each.gone]) > 1:
        few = next((n for n, at in enumerate(removing) if is_few(found[at].gone)), None)
        if few is None:
            break
        first, last = removing[max(few - 1, 0) :][:2]
        joined = found[first : last + 1]
        labels = tuple(label for each in joined for label in each.labels)
        gone = sum(each.gone for each in joined)
        found[first : last + 1] = [Exclusion(labels, gone, joined[-1].left, None)]
    return found
