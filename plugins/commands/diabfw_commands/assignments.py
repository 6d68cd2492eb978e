"""What `--set` takes."""

import tomllib
from collections.abc import Collection
from typing import Any

from diabfw import Fault, InputError


def parse_assignments(assignments: Collection[str]) -> dict[str, Any]:
    """`KEY=TOML_VALUE` pairs, as `--set` takes them."""
    values: dict[str, Any] = {}
    faults = []
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        values.pop(key, None)
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError, RecursionError:
            # A shell strips the quotes from primary="raw/lr".
            values[key] = text
            if not equals or not text or text[0] in "[{\"'":
                example = "write KEY=TOML_VALUE, as in evaluation.folds=5"
                faults.append(Fault(f"--set {assignment:.80}", f"is not valid; {example}"))
    if faults:
        raise InputError(*faults)
    return values
