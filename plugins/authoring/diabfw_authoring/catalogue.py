"""Every installed component, described."""

from collections import Counter
from typing import Any

import diabfw


def _describe(entry: Any) -> dict[str, Any]:
    from diabfw_authoring.describing import describe

    return describe(entry)


def catalogue(kind: str | None, *, describe_built_in: bool) -> list[dict[str, Any]]:
    """Another package's plugin is always imported, to see whether it is broken."""
    entries = diabfw.entries(*filter(None, [kind]))
    claims = Counter((entry.kind, entry.name) for entry in entries)
    found = []
    for entry in entries:
        described = {
            "kind": entry.kind,
            "name": entry.name,
            "package": entry.package,
            "problem": None,
        }
        if describe_built_in or entry.package != "diabfw":
            described = _describe(entry)
        if claims[entry.kind, entry.name] > 1 and not described["problem"]:
            described["problem"] = (
                f'CLASH: another package has this name; use "{entry.package}:{entry.name}"'
            )
        found.append(described)
    return found
