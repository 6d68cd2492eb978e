"""An entry of `[data.variables]`."""

from typing import Literal

import attrs

from diabfw import Fault, InputError, option
from diabfw_kit.tables.units import Quantity, converter, guess_quantity

type Label = str | bool | int | float


@attrs.frozen
class Variable:
    """How to read one variable. Its steps are `missing`, `recode`, the unit, then `range`."""

    column: str | None = option("Its header; by default, the variable's name.", None)
    label: str | None = option("What the web form calls it.", None)
    formula: str | None = option("An expression that derives it from other variables.", None)
    kind: Literal["number", "binary", "category", "date"] | None = option(
        "By default, what its cells show.", None
    )
    unit: str | None = option("The unit that models and `range` use.", None)
    column_unit: str | None = option("The unit in the file, where it must be converted.", None)
    quantity: Quantity | None = option("What it measures, where its name does not say.", None)
    range: tuple[float, ...] | None = option("Plausible bounds; values outside are missing.", None)
    missing: tuple[Label, ...] = option("Codes that mean missing.", ())
    levels: tuple[Label, ...] | None = option("The only answers that it may hold.", None)
    recode: dict[str, Label] = option('Answers to replace; "" makes one missing.', {})
    decimal: Literal[".", ","] | None = option("Its own decimal mark, as in `[data]`.", None)
    overrides_column: bool = option(
        "Whether `formula` stands where a column of its name disagrees.", False
    )

    def __attrs_post_init__(self) -> None:
        faults = []
        if self.column is not None and self.formula is not None:
            faults.append(Fault("formula", "give either column or formula, not both"))
        if self.range is not None and not (len(self.range) == 2 and self.range[0] <= self.range[1]):
            faults.append(Fault("range", f"expected [lowest, highest], not {list(self.range)}"))
        if self.column_unit and not self.unit:
            faults.append(Fault("unit", f"is missing; say what to convert {self.column_unit} to"))
        if self.levels is not None and (self.kind not in (None, "category") or self.range):
            faults.append(Fault("levels", "belong to a category, which has no range or other kind"))
        if self.formula is not None and (self.missing or self.recode or self.levels):
            faults.append(Fault("formula", "missing, recode and levels apply to columns only"))
        if faults:
            raise InputError(*faults)

    def conversion(self, name: str) -> tuple[float, float]:
        """The factor and the offset from the file's unit to the model's."""
        if not self.column_unit or not self.unit:
            return 1.0, 0.0
        return converter(self.quantity_of(name), self.column_unit, self.unit)

    def quantity_of(self, name: str) -> Quantity | None:
        return self.quantity or guess_quantity(name) or guess_quantity(self.column or "")
