"""A validation's recipe: the model's own, with the comparators and analyses of the user's."""

import copy
from collections.abc import Mapping
from typing import Any

import diabfw
from diabfw import Cohort
from diabfw_serving.model import SavedModel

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


def with_what_was_settled(
    document: dict[str, Any], model: SavedModel, cohort: Cohort
) -> dict[str, Any]:
    """The model's own bands and reference levels, as far as this cohort has their variables."""
    names, analyses = (
        {*cohort.predictors.names, *cohort.aside.names},
        dict(document.get("analyses", {})),
    )
    for name, settled in model.about.analyses.items():
        if (theirs := analyses.get(name, {})) is False or name not in diabfw.defaults().analyses:
            continue
        options = analyses[name] = dict(theirs) if isinstance(theirs, dict) else {}
        for key, value in diabfw.structure(dict[str, Any], settled).items():
            if isinstance(value, dict):
                options[key] = {k: v for k, v in value.items() if k in names} | options.get(key, {})
            else:
                options.setdefault(key, [each for each in value if each in names])
    return document | {"analyses": analyses}


def settled_variables(model: SavedModel) -> list[str]:
    """Those that are no predictors."""
    options: Any = (
        value for settled in model.about.analyses.values() for value in settled.values()
    )
    return sorted({name for value in options for name in value} - set(model.variables))
