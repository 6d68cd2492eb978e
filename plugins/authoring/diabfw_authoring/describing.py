"""Describes a component from its class: for the terminal, for JSON and for the reference page."""

import inspect
import textwrap
from typing import Any

import attrs

import diabfw
from diabfw import InputError
from diabfw_kit.toml_text import toml

_PLACES = {
    "dataset": "[data]",
    "splitter": "[evaluation]",
    "classifier": '[models.mine]\nfeatures = ["raw"]',
    "ensemble": '[ensembles.mine]\nmembers = ["raw/lr", "raw/rf"]',
    "tuner": "[models.mine.search]",
    "calibrator": "[calibration]",
    "decider": "[decision]",
    "writer": "[[writers]]",
    "listener": "[[listeners]]",
    **dict.fromkeys(("preprocessor", "resampler", "extractor"), "[[features.raw.steps]]"),
}
_SHOWN_IN_AN_EXAMPLE = 3


def options_of(kind: type) -> list[dict[str, Any]]:
    """The class's own options first, then those that it inherits."""
    fields: Any = attrs.fields(attrs.resolve_types(kind))
    found = []
    for field in sorted(fields, key=lambda each: each.inherited):
        default = field.default.factory() if hasattr(field.default, "factory") else field.default
        found.append(
            {
                "name": field.name,
                "type": diabfw.describe_option(field),
                "required": default is attrs.NOTHING,
                "default": None if default is attrs.NOTHING else diabfw.unstructure(default),
                "doc": field.metadata.get("doc", ""),
            }
        )
    return found


def _example(kind: str, name: str, component: Any, options: list[dict[str, Any]]) -> str:
    if kind in ("metric", "audit"):
        return f"{kind}s = {toml([name])}"
    if kind == "section":
        return "# Every installed section is in every report."
    defaults = [
        (each["name"], each["default"]) for each in options if each["default"] not in (None, [], {})
    ]
    shown = dict(component.example) or dict(defaults[:_SHOWN_IN_AN_EXAMPLE])
    head = f"[analyses.{name}]" if kind == "analysis" else f"{_PLACES[kind]}\nuse = {toml(name)}"
    return "\n".join([head, *(f"{key} = {toml(value)}" for key, value in shown.items())])


def describe(entry: Any) -> dict[str, Any]:
    described = {
        "kind": entry.kind,
        "name": entry.name,
        "package": entry.package,
        "version": entry.version,
    }
    try:
        component = entry.load()
        options = options_of(component)
    except (InputError, NameError) as error:
        return described | {
            "problem": f"BROKEN: {error}",
            "summary": "",
            "doc": "",
            "options": [],
            "example": "",
        }
    paragraphs = [
        " ".join(part.split()) for part in inspect.cleandoc(component.__doc__ or "").split("\n\n")
    ]
    example = _example(entry.kind, entry.name, component, options)
    return described | {
        "problem": None,
        "summary": paragraphs[0],
        "doc": " ".join(paragraphs),
        "options": options,
        "example": example,
    }


def _default(option: dict[str, Any]) -> str:
    return (
        "required"
        if option["required"]
        else "absent"
        if option["default"] is None
        else toml(option["default"])
    )


def terminal_entry(described: dict[str, Any]) -> str:
    heading = (
        f"{described['name']}: {described['kind']}, from {described['package']} "
        f"{described['version']}"
    )
    lines = [heading, textwrap.fill(described["problem"] or described["doc"], 100), ""]
    for option in described["options"]:
        line = f"{option['name']} ({_default(option)}): {option['doc']} Takes {option['type']}."
        lines.append(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="      "))
    return "\n".join(
        [
            *lines,
            *(
                ["", "Example:", textwrap.indent(described["example"], "  ")]
                if described["example"]
                else []
            ),
        ]
    )


def _markdown_table(options: list[dict[str, Any]]) -> list[str]:
    rows = [f"| `{o['name']}` | `{_default(o)}` | {o['type']} | {o['doc']} |" for o in options]
    return (
        ["| Option | Default | Takes | Meaning |", "| --- | --- | --- | --- |", *rows, ""]
        if rows
        else []
    )


def nested_classes(kind: Any) -> list[type]:
    """The attrs classes inside a type, such as that of each entry of a table."""
    if isinstance(kind, type) and attrs.has(kind):
        fields = attrs.fields(attrs.resolve_types(kind))
        return [kind, *(inner for field in fields for inner in nested_classes(field.type))]
    return [
        inner for argument in getattr(kind, "__args__", ()) for inner in nested_classes(argument)
    ]


def reference_page(package: str | None) -> str:
    lines = [
        "# Reference",
        "",
        "<!-- Written by `make reference` from the classes. Edit those, not this page. -->",
        "",
    ]
    lines += ["## Defaults", "", "| Where a recipe names no | It gets |", "| --- | --- |"]
    lines += [
        f"| {key} | `{toml(names)}` |" for key, names in attrs.asdict(diabfw.defaults()).items()
    ]
    lines += ["", "## Recipe keys", ""]
    entries = [entry for entry in diabfw.entries() if package in (None, entry.package)]
    described = [(entry, each) for entry in entries if not (each := describe(entry))["problem"]]
    inside = [inner for entry, _ in described for inner in nested_classes(entry.load())[1:]]
    tables = (diabfw.Settings, *diabfw.recipe_tables().values())
    added = [inner for table in tables for inner in nested_classes(table)]
    for kind in dict.fromkeys([*added, *inside]):
        summary = inspect.cleandoc(kind.__doc__ or "").split("\n\n")[0]
        lines += [f"### {kind.__name__}", "", summary, "", *_markdown_table(options_of(kind))]
    for kind_name in diabfw.KINDS:
        components = [each for _, each in described if each["kind"] == kind_name]
        lines += [f"## Kind: {kind_name}", ""] * bool(components)
        first_with: dict[str, str] = {}
        for each in components:
            lines += [f"### `{each['name']}`", "", textwrap.fill(each["doc"], 100), ""]
            shared = [
                o
                for o in each["options"]
                if first_with.setdefault(str(o), each["name"]) != each["name"]
            ]
            lines += _markdown_table([option for option in each["options"] if option not in shared])
            for owner in dict.fromkeys(first_with[str(option)] for option in shared):
                names = ", ".join(f"`{o['name']}`" for o in shared if first_with[str(o)] == owner)
                lines += [textwrap.fill(f"As in `{owner}`: {names}.", 100), ""]
    return "\n".join(lines)
