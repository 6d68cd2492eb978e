"""A rule of eligibility, as a page may show it."""

import re
from typing import TYPE_CHECKING

from diabfw_kit.gate.counts import WITHHELD, is_few
from diabfw_kit.gate.people import People
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.words import fold

if TYPE_CHECKING:
    from diabfw_kit.tables.reader import Reader

QUOTED = r"""'([^'\n]{1,200})'|"([^"\n]{1,200})\""""


def without_rare_answers(rule: str, read: Reader, people: People) -> str:
    """The rows that gave them have left the cohort, so only the file can say which are rare."""
    columns = [read(name, as_labels=True) for name in Expression(rule).names]

    def shown(found: re.Match[str]) -> str:
        answer = fold(found[0][1:-1])
        holders = (
            people.count(series.values == code)
            for series in columns
            for code, level in enumerate(series.levels)
            if fold(level) == answer
        )
        return f"[{WITHHELD}]" if any(map(is_few, holders)) else found[0]

    return re.sub(QUOTED, shown, rule)
