"""Every installed component, described."""

from collections import Counter
from typing import Any

import diabfw
from diabfw_kit.authoring.describing import describe


def catalogue() -> list[dict[str, Any]]:
    entries = diabfw.entries(*diabfw.STAGE_KINDS)
    claims = Counter((entry.kind, entry.name) for entry in entries)
    found = list(map(describe, entries))
    for entry, described in zip(entries, found, strict=True):
        if claims[entry.kind, entry.name] > 1 and not described["problem"]:
            described["problem"] = (
                f'CLASH: another package has this name; use "{entry.package}:{entry.name}"'
            )
    return found
