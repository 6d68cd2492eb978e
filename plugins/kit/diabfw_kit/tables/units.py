"""Conversions between the units of this field."""

import re
from typing import Literal

import attrs
import numpy as np

from diabfw import Floats, InputError
from diabfw_kit.tables.words import fold, tokens

type Quantity = Literal[
    "glucose",
    "hba1c",
    "cholesterol",
    "triglycerides",
    "creatinine",
    "urea",
    "urea_nitrogen",
    "length",
    "weight",
]


def _by_molar_mass(milligrams_in_a_millimole: float) -> dict[str, tuple[float, float]]:
    per_decilitre = milligrams_in_a_millimole / 10
    return {"mg/dL": (1, 0), "mmol/L": (per_decilitre, 0), "g/L": (100, 0)}


# The factor and offset from each unit to the quantity's first.
UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "glucose": _by_molar_mass(180.16),
    "hba1c": {"%": (1, 0), "mmol/mol": (0.09148, 2.152)},  # The NGSP-IFCC master equation.
    "cholesterol": _by_molar_mass(386.7),
    "triglycerides": _by_molar_mass(885.7),
    "creatinine": {"mg/dL": (1, 0), "umol/L": (1 / 88.4, 0), "mmol/L": (1000 / 88.4, 0)},
    "urea": _by_molar_mass(60.06),
    "urea_nitrogen": _by_molar_mass(28.01),
    "length": {"cm": (1, 0), "m": (100, 0), "in": (2.54, 0), "ft": (30.48, 0), "mm": (0.1, 0)},
    "weight": {"kg": (1, 0), "lb": (0.45359237, 0), "g": (0.001, 0), "st": (6.35029318, 0)},
}

# Guidelines round their cut-offs, so each pair is equal to them though not by the factor.
_CUT_OFFS: dict[str, tuple[tuple[str, str], tuple[tuple[float, float], ...]]] = {
    "glucose": (
        ("mg/dL", "mmol/L"),
        (
            *((54, 3.0), (70, 3.9), (92, 5.1), (100, 5.6), (110, 6.1), (126, 7.0)),
            *((140, 7.8), (153, 8.5), (180, 10.0), (200, 11.1)),
        ),
    ),
    "hba1c": (
        ("%", "mmol/mol"),
        ((5.7, 39), (6.0, 42), (6.5, 48), (7.0, 53), (7.5, 58), (8.0, 64), (9.0, 75)),
    ),
    "cholesterol": (
        ("mg/dL", "mmol/L"),
        ((35, 0.9), (40, 1.0), (50, 1.3), (70, 1.8), (100, 2.6), (200, 5.2), (240, 6.2)),
    ),
    "triglycerides": (("mg/dL", "mmol/L"), ((150, 1.7), (200, 2.3), (250, 2.8), (500, 5.6))),
}

_HEADER_UNITS = (
    "kg/m2",
    "mg/dL",
    "mmol/mol",
    "mmol/L",
    "umol/L",
    "U/L",
    "mmHg",
    "kg",
    "lb",
    "cm",
    "%",
)
_HUMAN_RANGES: dict[tuple[str | None, str], tuple[float, float]] = {
    ("length", "cm"): (20, 250),
    ("length", "m"): (0.2, 2.5),
    ("length", "in"): (8, 100),
    ("weight", "kg"): (1, 400),
    ("weight", "lb"): (2, 880),
    ("hba1c", "%"): (2, 25),
    ("hba1c", "mmol/mol"): (5, 250),
    ("glucose", "mg/dL"): (10, 2000),
    ("glucose", "mmol/L"): (0.5, 110),
    (None, "years"): (0, 120),
    (None, "kg/m2"): (8, 120),
    (None, "mmHg"): (10, 320),
}
_USUAL_MEDIANS: dict[str, dict[str, tuple[float, float]]] = {
    "glucose": {"mg/dL": (60, 350), "mmol/L": (3.5, 20)},
    "hba1c": {"%": (4, 14), "mmol/mol": (20, 130)},
    "cholesterol": {"mg/dL": (15, 320), "mmol/L": (0.4, 8.5)},
    "triglycerides": {"mg/dL": (40, 500), "mmol/L": (0.5, 6)},
    "creatinine": {"mg/dL": (0.3, 10), "umol/L": (30, 900)},
    "urea": {"mg/dL": (18, 120), "mmol/L": (2, 12)},
    "urea_nitrogen": {"mg/dL": (10, 60), "mmol/L": (2, 8)},
    "length": {"cm": (78, 200), "m": (0.7, 2), "in": (27, 72)},
    "weight": {"kg": (35, 105), "lb": (125, 260)},
}
_SPELLINGS = {
    **dict.fromkeys(("y", "yr", "yrs", "year"), "years"),
    "kgs": "kg",
    "kg/m^2": "kg/m2",
    "iu/l": "u/l",
    "lbs": "lb",
    "pounds": "lb",
    "inch": "in",
    "inches": "in",
    "percent": "%",
    "mg%": "mg/dl",
}

# In order: "urea nitrogen" before "urea", and "triglyceride" before any mention of LDL.
_NAMES: dict[Quantity, str] = {
    "hba1c": r"a1c|glycoh|glycated|糖化",
    "glucose": r"gluc|\b(glu|fpg|fbg|fbs|ogtt)\b|blood sugar|血糖",
    "triglycerides": r"triglyc|\b(tg|trig|trigs)\b|甘油三酯",
    "cholesterol": r"chol\b|cholest|\b(v?ldl|hdl)c?\b|\btc\b|胆固醇",
    "creatinine": r"creatinine|\b(s?cr|ccr|creat)\b|肌酐",
    "urea_nitrogen": r"\bbun\b|urea nitrogen|尿素氮",
    "urea": r"\burea\b|尿素",
    "length": r"height|stature|waist|\bhip\b|circumference|身高",
    "weight": r"weight|体重",
}


@attrs.frozen
class CutOff:
    """In the usual unit, and in the other, which a median above `divide` shows."""

    usual: float
    other: float
    divide: float

    def for_values(self, values: Floats) -> float:
        return self.other if np.nanmedian(values) > self.divide else self.usual


DIAGNOSTIC = {"hba1c": CutOff(6.5, 48, 20), "glucose": CutOff(7.0, 126, 30)}


def guess_quantity(name: str) -> Quantity | None:
    words = " ".join(tokens(name))
    return next((quantity for quantity, sign in _NAMES.items() if re.search(sign, words)), None)


def unit_in(header: str) -> str | None:
    """The unit that a header ends in, as in `Glucose (mg/dL)`, `hdl_mmol_l` or `WeightKg`."""
    words = tokens(header.replace("%", " percent ").replace("\N{MICRO SIGN}", "u"))
    endings = {"".join(words[start:]) for start in range(1, len(words))}
    if "age" in words and (len(words) == 1 or {"y", "years", "yrs"} & set(words)):
        return "years"
    if "bmi" in words and len(words) == 1:
        return "kg/m2"
    return next(
        (
            unit
            for unit in _HEADER_UNITS
            if "".join(tokens(unit.lower().replace("%", "percent"))) in endings
        ),
        None,
    )


def human_range(name: str, unit: str) -> tuple[float, float] | None:
    """Bounds wide enough for any living person, where the name and the unit say what is
    measured."""
    unit = usual_spelling(unit or unit_in(name) or "")
    return _HUMAN_RANGES.get((guess_quantity(name), unit)) or _HUMAN_RANGES.get((None, unit))


def likely_unit(quantity: str, median: float) -> str | None:
    """The unit in which a cohort's median would be an ordinary one, if just one fits."""
    fitting = [
        unit for unit, (low, high) in _USUAL_MEDIANS[quantity].items() if low <= median <= high
    ]
    return fitting[0] if len(fitting) == 1 else None


def unit_key(unit: str) -> str:
    key = fold(unit).replace(" ", "").replace("\N{GREEK SMALL LETTER MU}", "u")
    return _SPELLINGS.get(key, key)


def usual_spelling(unit: str) -> str:
    return next((known for known in _HEADER_UNITS if unit_key(known) == unit_key(unit)), unit)


def converter(quantity: str | None, source: str, target: str) -> tuple[float, float]:
    """The factor and the offset that turn a value in `source` into one in `target`."""
    if unit_key(source) == unit_key(target):
        return 1.0, 0.0
    # A length, a weight or an HbA1c is told by its units; mg/dL is not.
    for name in [quantity] if quantity else ["length", "weight", "hba1c"]:
        known = {unit_key(unit): rule for unit, rule in UNITS[name].items()}
        if unit_key(source) in known and unit_key(target) in known:
            (factor, offset), (back, back_offset) = known[unit_key(source)], known[unit_key(target)]
            return factor / back, (offset - back_offset) / back
    if quantity:
        fix = f"the units of {quantity} are {', '.join(UNITS[quantity])}"
    else:
        fix = f"say what it measures with quantity = one of {', '.join(UNITS)}"
    raise InputError(f"cannot convert {source} to {target}; {fix}")


def paired_cut_offs(quantity: str | None, source: str, target: str) -> list[tuple[float, float]]:
    """Each in the one unit and in the other."""
    units, pairs = _CUT_OFFS.get(quantity or "hba1c", (("", ""), ()))
    keys, given = list(map(unit_key, units)), [unit_key(source), unit_key(target)]
    return list(pairs) if given == keys else [(b, a) for a, b in pairs if given == keys[::-1]]


def beside_cut_offs(
    given: Floats, converted: Floats, quantity: str | None, source: str, target: str
) -> Floats:
    """The converted values, each kept on the side of every cut-off that it was on as given."""
    converted = np.round(converted, 9)  # So that 1.7 m is 170 cm.
    for old, new in paired_cut_offs(quantity, source, target):
        below, above = np.minimum(converted, new - 1e-9), np.maximum(converted, new + 1e-9)
        converted = np.select([given < old, given > old, given == old], [below, above, new], np.nan)
    return converted


def possible_range(name: str, unit: str, values: Floats) -> tuple[float, float] | None:
    """`human_range`, in the unit that the values show where none is stated."""
    quantity = guess_quantity(name)
    if quantity and len(values) and not (unit or unit_in(name)):
        unit = likely_unit(quantity, float(np.median(values))) or ""
    return human_range(name, unit)


def other_units(name: str, values: Floats) -> dict[str, int]:
    """How many values are ordinary only in another unit than the column's, and far from its own."""
    quantity = guess_quantity(name)
    if quantity in (None, "urea", "urea_nitrogen"):  # In kidney failure, its units overlap.
        return {}
    if (
        not quantity
        or not len(values)
        or not (own := likely_unit(quantity, float(np.median(values))))
    ):
        return {}
    usual = _USUAL_MEDIANS[quantity]
    counts = {
        unit: int(np.sum((low <= values) & (values <= high)))
        for unit, (low, high) in usual.items()
        if abs(np.log(low / usual[own][0])) > np.log(4.9)
    }
    return {unit: count for unit, count in counts.items() if count >= max(3, len(values) / 200)}
