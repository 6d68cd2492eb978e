"""What a model of format 1 did not record is made from what it did."""

import math
import re
from typing import Any

from diabfw_serving.profiles import rounded

_RECALIBRATED = re.compile(r"recalibrated on a second cohort of ([\d,]+) rows with ([\d,]+) cases")


def _profile(stored: dict[str, Any]) -> dict[str, Any]:
    if not stored["quantiles"]:
        return stored
    low, *_, high = stored["quantiles"]  # Of which 0.5% of the values lie beyond each.
    spread, is_count = high - low, stored["whole"] and low <= 1 and high <= 10
    least, most = (low, high) if is_count else (low - spread / 8, high + spread / 4)
    least = max(least, low / 1.5) if low > 0 else least
    return stored | {
        "usual": (rounded(least, math.floor, spread), rounded(most, math.ceil, spread)),
        "steps": "count" if is_count and not stored["column"]["unit"] else "",
        "oddities": [(0, 0)] if stored["zeros"] else [],
    }


def from_format_1(about: dict[str, Any]) -> dict[str, Any]:
    first = {k: v for k, v in about.pop("cohort").items() if k not in ("fingerprints", "coarse")}
    later = [
        first
        | {
            "hash": "",
            "rows": rows,
            "patients": rows,
            "cases": cases,
            "prevalence": None,
            "flow": (),
        }
        for found in filter(None, map(_RECALIBRATED.search, about["notes"]))
        for rows, cases in [[int(count.replace(",", "")) for count in found.groups()]]
    ]
    if (
        "threshold" in (decision := about["recipe"].get("decision", {}))
        and "cutoff" in decision["use"]
    ):
        decision["score"] = decision.pop("threshold")
    profiles = {key: list(map(_profile, about[key])) for key in ("profiles", "ingredients")}
    return about | profiles | {"cohorts": [first, *later]}
