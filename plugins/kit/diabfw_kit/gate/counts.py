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
            return without_counts(message)
    return message


def without_counts(message: str) -> str:
    return _COUNT.sub(f"[{WITHHELD}]", message)


@attrs.frozen
class Exclusion:
    """One step of the participant flow, or several that may only be counted together."""

    labels: tuple[str, ...]
    gone: int
    left: int
    unknown: int | None
    """Of those gone, the rows that could not be judged; None where that is withheld."""
    patients: int
    """Whose rows they were."""

    @property
    def in_words(self) -> str:
        is_hidden = is_few(self.patients) and self.patients < self.gone
        return f"the rows of {shown(self.patients)} patients" if is_hidden else shown(self.gone)


def exclusions(flow: Sequence[FlowStep]) -> list[Exclusion]:
    """If together they remove only a few patients, the caller must withhold the first count."""
    found: list[Exclusion] = []
    for before, step in itertools.pairwise(flow):
        gone = before.rows - step.rows
        patients = gone if step.patients is None else step.patients
        is_telling = is_few(step.unknown) or is_few(gone - step.unknown) or is_few(patients)
        unknown = None if is_telling else step.unknown
        found.append(Exclusion((step.label,), gone, step.rows, unknown, patients))
    while len(removing := [n for n, each in enumerate(found) if each.gone]) > 1:
        few = next((n for n, at in enumerate(removing) if is_few(found[at].patients)), None)
        if few is None:
            break
        first, last = removing[max(few - 1, 0) :][:2]
        joined = found[first : last + 1]
        labels = tuple(label for each in joined for label in each.labels)
        gone, patients = sum(each.gone for each in joined), sum(each.patients for each in joined)
        found[first : last + 1] = [Exclusion(labels, gone, joined[-1].left, None, patients)]
    return found
