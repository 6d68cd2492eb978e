"""A JSON Schema of recipes, from the same classes that check them."""

import types
from pathlib import Path
from typing import Any, Literal, TypeAliasType, get_args, get_origin

import attrs

import diabfw
from diabfw_authoring.describing import describe, options_of

_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", Path: "string"}
_BOUNDS = {
    "at_least": "minimum",
    "above": "exclusiveMinimum",
    "at_most": "maximum",
    "below": "exclusiveMaximum",
    "as_a_share_at_most": "maximum",
}
_BOUNDED = {"as_a_share_at_most": (float,)}
_NAMES = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}

Schema = dict[str, Any]


def _or_removed(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"const": False}]}


class _Builder:
    """Each option is defined once, however many components share it."""

    def __init__(self, package: str | None) -> None:
        self.definitions: dict[str, Schema] = {}
        # [decision] is replaced whole, so no extended recipe can have chosen another `use`.
        self._implied = "decider", diabfw.defaults().decider
        self._entries = [
            e
            for e in diabfw.entries()
            if package in (None, e.package) and not describe(e)["problem"]
        ]

    def of_type(self, kind: Any, bounds: Schema) -> Schema:
        if kind == diabfw.Values:
            return {"type": "object"}
        if isinstance(kind, TypeAliasType):
            return self.of_type(kind.__value__, bounds)
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Literal:
            return {"enum": list(arguments)}
        if origin is types.UnionType:
            members = [
                self.of_type(each, bounds) for each in arguments if each is not types.NoneType
            ]
            return {"anyOf": members} if members[1:] else members[0]
        if origin is tuple:
            return {"type": "array", "items": self.of_type(arguments[0], bounds)}
        if origin is dict:
            return {
                "type": "object",
                "additionalProperties": _or_removed(self.of_type(arguments[1], bounds)),
            }
        if attrs.has(kind):
            return self.of_class(kind)
        if kind not in _TYPES:
            return {}
        applying = {
            _BOUNDS[key]: limit
            for key, limit in bounds.items()
            if kind in _BOUNDED.get(key, (int, float))
        }
        return {"type": _TYPES[kind], **applying}

    def of_class(self, kind: type, **further: Schema) -> Schema:
        """Nothing is required, since an extended recipe may supply it."""
        fields, properties = attrs.fields_dict(attrs.resolve_types(kind)), {}
        for option in options_of(kind):
            field = fields[option["name"]]
            bounds = field.metadata.get("bounds", {})
            schema = self.of_type(field.type, bounds) | {"description": option["doc"]}
            if option["default"] is not None:
                schema["default"] = option["default"]
            key = next((key for key, known in self.definitions.items() if known == schema), None)
            namesakes = sum(each.startswith(f"{field.name}.") for each in self.definitions)
            key = key or f"{field.name}.{namesakes + 1}"
            self.definitions[key] = schema
            properties[field.name] = {"$ref": f"#/definitions/{key}"}
        return {"type": "object", "properties": properties | further, "additionalProperties": False}

    def names(self, *kinds: str) -> list[str]:
        return [entry.name for entry in self._entries if entry.kind in kinds]

    def use(self, *kinds: str, **further: Schema) -> Schema:
        """A table whose `use` decides what else it may hold."""
        cases = [
            {
                "if": {
                    "properties": {"use": {"const": entry.name}},
                    "required": ["use"] * ((entry.kind, entry.name) != self._implied),
                },
                "then": self.of_class(
                    entry.load(),
                    use={"description": describe(entry)["summary"]},
                    **{key: {} for key in further},
                ),
            }
            for entry in self._entries
            if entry.kind in kinds
        ]
        choice = {
            "anyOf": [
                {"type": "string", "pattern": ":"},
                *([{"enum": self.names(*kinds)}] if cases else []),
            ]
        }
        return {"type": "object", "properties": {"use": choice, **further}} | (
            {"allOf": cases} if cases else {}
        )

    def analyses(self) -> Schema:
        options = {
            e.name: {"anyOf": [self.of_class(e.load()), {"type": "boolean"}]}
            for e in self._entries
            if e.kind == "analysis"
        }
        return {"type": "object", "properties": options, "additionalProperties": False}


def recipe_schema(package: str | None) -> Schema:
    build = _Builder(package)

    def named(schema: Schema) -> Schema:
        return {"type": "object", "additionalProperties": _or_removed(schema)}

    def listed(schema: Schema) -> Schema:
        return {"type": "array", "items": schema}

    steps = listed(build.use("preprocessor", "resampler", "extractor"))
    schema = build.of_class(
        diabfw.Settings,
        extends={
            "type": "string",
            "description": "A recipe to override: a path, or a shipped recipe's name.",
        },
        data=build.use("dataset"),
        evaluation=build.use("splitter"),
        calibration=_or_removed(build.use("calibrator")),
        decision=_or_removed(build.use("decider")),
        features=named(
            {
                "type": "object",
                "properties": {"from": _NAMES, "steps": steps},
                "additionalProperties": False,
            }
        ),
        models=named(
            build.use(
                "classifier",
                features=_NAMES,
                tune={"type": "object"},
                search=build.use("tuner"),
                decision={"type": "object"},
                optional={"type": "boolean"},
            )
        ),
        ensembles=named(build.use("ensemble", members=_NAMES)),
        metrics=listed({"enum": build.names("metric")}),
        audits=listed({"enum": build.names("audit")}),
        analyses=build.analyses(),
        outputs=listed({"enum": build.names("writer")}),
        writers=listed(build.use("writer")),
        listeners=listed(build.use("listener")),
    )
    for key, table in diabfw.recipe_tables().items():
        schema["properties"][key] = _or_removed(build.of_class(table))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "diabfw recipe",
        **schema,
        "definitions": build.definitions,
    }
