"""Conversions between the units of this field."""

import re
from typing import Literal, TypeAlias

from diabfw import InputError
from diabfw_kit.tables.words import fold, tokens

Quantity: TypeAlias = Literal[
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

_SPELLINGS = {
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


def guess_quantity(name: str) -> Quantity | None:
    words = " ".join(tokens(name))
    return next((quantity for quantity, sign in _NAMES.items() if re.search(sign, words)), None)


def unit_key(unit: str) -> str:
    key = fold(unit).replace(" ", "").replace("\N{GREEK SMALL LETTER MU}", "u")
    return _SPELLINGS.get(key, key)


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
