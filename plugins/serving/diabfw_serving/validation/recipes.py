"""A validation's recipe: the model's own, with the comparators and analyses of the user's."""

import copy
from collections.abc import Mapping
from typing import Any

_GRAPH = ("features", "models", "ensembles")
_NOT_NEEDED = ("data", "paper", "saving")
_THE_MODELS = ("decision", "calibration", "evaluation", "primary")


def _listed(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def with_comparators(own: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    """A name that the model's recipe has too gets `_new` after it."""
    passed = {key: theirs[key] for key in theirs.keys() - {*_GRAPH, *_THE_MODELS, *_NOT_NEEDED}}
    document = copy.deepcopy(dict(own)) | passed

    def renamed(section: str, name: str) -> str:
        return f"{name}_new" if name in own.get(section, ()) else name

    def member(name: str) -> str:
        features, slash, model = name.partition("/")
        if not slash:
            return renamed("ensembles", name)
        return f"{renamed('features', features)}/{renamed('models', model)}"

    for section in _GRAPH:
        for name, table in theirs.get(section, {}).items():
            if isinstance(table, dict):
                table = table | {
                    key: [
                        member(n) if key == "members" else renamed("features", n)
                        for n in _listed(table[key])
                    ]
                    for key in table.keys() & {"from", "features", "members"}
                }
            document.setdefault(section, {})[renamed(section, name)] = table
    return document


def unused(theirs: Mapping[str, Any]) -> list[str]:
    return [key for key in _THE_MODELS if theirs.get(key)]
