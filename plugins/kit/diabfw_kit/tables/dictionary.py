"""What a saved model needs to know of how its cohort was read."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from diabfw import Column, InputError
from diabfw_kit.rows import count_distinct
from diabfw_kit.tables import words
from diabfw_kit.tables.cells import Series, Style
from diabfw_kit.tables.dataset import TableDataset
from diabfw_kit.tables.derived import disagree, own_column, sources_of
from diabfw_kit.tables.expressions import Expression
from diabfw_kit.tables.identifiers import named_like_an_identifier
from diabfw_kit.tables.reader import Reader
from diabfw_kit.tables.variable import Label, Variable

_FEW_ANSWERS = 20
PRIVATE_RULE = "a rule: not shown, as it names patients"
PRIVATE_OUTCOME = "by a rule that names patients"


def _recode(variable: Variable, series: Series) -> dict[str, Label]:
    """The recipe's own, and what lets a model take a labelled value by its other spelling."""
    recoded = {words.label(old): new for old, new in variable.recode.items()}
    spelt = {old: recoded.get(words.label(new), new) for old, new in series.spellings.items()}
    return spelt | variable.recode


def _overrides_column(read: Reader, name: str, variable: Variable) -> bool:
    """Whether the table has a column of a derived variable's name that holds something else."""
    header = read.raw.find(name)
    if not header or own_column(name) in sources_of(name, variable):
        return False
    plain = Reader(read.raw, {}, Style())
    try:
        given, made = plain(header), read(name)
    except InputError:
        return True
    differ = given.levels or made.levels or plain.take_flaws()
    return bool(differ or disagree(given.values, made.values).any())


def dictionary(
    dataset: TableDataset,
    read: Reader,
    columns: Sequence[Column],
    ingredients: Mapping[str, Series],
) -> dict[str, dict[str, Any]]:
    """How to read these variables from another file, with their kinds and levels fixed."""
    found = {}
    for column in columns:
        name, variable = column.name, read.variables.get(column.name, Variable())
        if variable.formula is None:
            kind: Any = "date" if column.unit == "date" else column.kind
            header = read.raw.header(variable.column or name)
            series = ingredients.get(name) or read(name)
            variable = attrs.evolve(
                variable,
                column=variable.column and header,
                kind=kind,
                # A formula may name a level that no eligible row has.
                levels=ingredients.get(name, column).levels if kind == "category" else None,
                unit=column.unit or None,
                missing=tuple(dict.fromkeys(variable.missing + dataset.missing_codes(header))),
                recode=_recode(variable, series),
                decimal=series.decimal,
            )
        elif _overrides_column(read, name, variable):
            variable = attrs.evolve(variable, overrides_column=True)
        found[name] = attrs.asdict(variable, filter=lambda field, value: bool(value))
    return found


def names_patients(text: str, dataset: TableDataset, read: Reader) -> bool:
    """Whether an expression picks rows out by an identifier, or by equality among many values."""
    expression, group = Expression(text), read.raw.find(dataset.group or "")

    def tells_rows_apart(name: str) -> bool:
        series = read(name, as_labels=True)
        known = series.values[~np.isnan(series.values)]
        is_named = any(h == group or named_like_an_identifier(h) for h in series.sources)
        if series.kind == "category" or (is_named and series.kind == "number"):
            return count_distinct(known) > _FEW_ANSWERS
        is_code = name in expression.matched_names() and not (known % 1).any() and not series.unit
        return is_code and count_distinct(known) > max(150, len(known) / 20)

    return any(map(tells_rows_apart, expression.names))
