"""Numbers that SPSS or Stata shows by their labels."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw_kit.tables import words
from diabfw_kit.tables.variable import Label, Variable

# With fewer of its values labelled, a column is a number or a scale whose ends have names.
_LABELLED_IN_A_CATEGORY = 0.75
_NO_ANSWER = words.MISSING | (words.MISSING_AMONG_NUMBERS - {"none"})


@attrs.frozen(eq=False)
class Shown:
    column: Any
    spellings: dict[str, Label]
    """The code of each value that is shown as a label, and the other way round."""
    order: tuple[str, ...]
    """For a category, its labels by their codes."""


def as_shown(column: Any, labels: Mapping[float, str], variable: Variable) -> Shown:
    """The column as text. The recipe may name any value by its label or by its code."""
    encoded = pc.dictionary_encode(column.cast(pa.float64()))
    codes = encoded.dictionary.to_pylist()
    answers = [code for code in codes if words.label(labels.get(code, code)) not in _NO_ANSWER]
    share = np.mean([code in labels for code in answers] or [True])
    is_measured = variable.kind == "number" or variable.range or variable.unit
    is_category = not is_measured and share >= _LABELLED_IN_A_CATEGORY
    named = set(map(words.label, [*variable.missing, *variable.recode, *(variable.levels or ())]))

    texts: dict[float, str] = {}
    spellings: dict[str, Label] = {}
    for code in sorted({*codes, *labels}):
        number, label = f"{code:.15g}", labels.get(code)
        key = words.label(label)
        # A model's recode turns the other spelling into the one that it knows.
        by_label = key in named or (number not in named and (is_category or key in _NO_ANSWER))
        texts[code] = label if label is not None and by_label else number
        if label is not None and key != number:
            spellings |= {number: label} if by_label else {label: code}
    shown = pa.array([texts[code] for code in codes], pa.string()).take(encoded.indices)
    return Shown(shown, spellings, tuple(texts.values()) if is_category else ())
