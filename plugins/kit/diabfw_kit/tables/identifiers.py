"""Tells identifiers and row numbers from measurements."""

import re

import numpy as np

from diabfw import Floats
from diabfw_kit.rows import count_distinct
from diabfw_kit.tables.cells import Series
from diabfw_kit.tables.words import tokens

_PERSON = (
    r"(patient|pat|pt|subject|subj|participant|person|respondent|individual|member|record|case|"
    r"study)"
)
_NUMBER = r"(id|identifier|no|nr|nbr|num|number|code|key)"
_CERTAIN = re.compile(
    rf"{_PERSON} ?{_NUMBER}|{_NUMBER} ?{_PERSON}|id|pid|eid|uid|uuid|mrn|seqn|u?subjid|identifier"
    r"|patient|subject|participant|nhs number|编号|患者编号|病案号"
)
_LIKELY = {"id", "identifier", "uuid", "mrn"}
_POSSIBLE = {
    "no",
    "nr",
    "nbr",
    "num",
    "number",
    "index",
    "row",
    "serial",
    "unnamed",
    "name",
    "序号",
}
_FEWEST_ROWS_TO_JUDGE = 30


def named_like_an_identifier(header: str) -> bool:
    parts = tokens(header)
    return bool(_CERTAIN.fullmatch(" ".join(parts)) or (_LIKELY | _POSSIBLE) & set(parts))


def identifies(header: str, series: Series, values: Floats) -> str | None:
    """ "patients" or "rows" where the column only tells those apart; None for a real variable."""
    present = values[~np.isnan(values)]
    if series.kind in ("binary", "date") or (present[:1000] % 1).any() or len(present) < 4:
        return None
    distinct = count_distinct(present)
    share, parts = distinct / len(present), tokens(header)
    if distinct > 2 and _CERTAIN.fullmatch(" ".join(parts)):
        return "patients"
    if distinct >= 10 and share >= 0.2 and _LIKELY & set(parts):
        return "patients"
    if share >= 0.9 and _POSSIBLE & set(parts) and not {"of", "mass"} & set(parts):
        return (
            "rows" if share == 1 else "patients" if len(present) >= _FEWEST_ROWS_TO_JUDGE else None
        )
    if len(present) < _FEWEST_ROWS_TO_JUDGE:
        return None
    if series.kind == "category":
        coded = all(re.fullmatch(r"(?=.*[A-Za-z])\S*\d\S*", level) for level in series.levels[:50])
        if coded and share >= 0.2 and distinct >= _FEWEST_ROWS_TO_JUDGE:
            return "patients"
        return "rows" if share > 0.5 else None
    steps = np.diff(present)
    counts_up = (steps > 0).all() or (steps < 0).all() or np.ptp(present) < 1.1 * len(present)
    return "rows" if share == 1 and counts_up and not (present % 1).any() else None
