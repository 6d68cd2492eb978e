"""The page of public names, from their source and their docstrings."""

import ast
import importlib.util
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import diabfw

_INTRODUCTION = """# Python interface

<!-- Written by `make reference` from the docstrings. Edit those, not this page. -->

Every public name of `diabfw`, and the parts of `diabfw_kit` that stay stable. A class with no
`diabfw.` before its name is never imported: it is a parent or a field of another. Most
[plugins](plugins.md) need only the first three sections.

The examples run as tests, after `import attrs, diabfw, numpy as np`.
"""
_SECTIONS = {
    "Components": ("component", "options", "context", "errors"),
    "Stages": ("stages", "resampling", "observers"),
    "Rows and columns": ("arrays", "data", "weights", "partition"),
    "A run, as plugins see it": ("views", "predictor", "record", "counts", "figures", "measuring"),
    "Finding and registering plugins": ("registry", "entries", "hooks", "backends", "scheduling"),
    "Running studies": ("api", "results", "study", "runner", "loading", "documents", "settings"),
    "Saving": ("state", "structuring"),
}
_KIT = {
    "tables.dataset": ("TableDataset",),
    "tables.files": ("read_table", "from_frame"),
    "estimators": ("EstimatorClassifier",),
    "networks": ("network_plugin", "module_option"),
    "layers": ("ConvPool", "LSTM", "as_sequence", "flatten"),
    "logistic": ("expit", "logit"),
    "frames": ("tables",),
    "report": ("Paragraph", "Bullets", "Table", "Plot"),
    "figures": ("new_figure",),
    "folders": ("Destination",),
    "conformance": ("assert_conforms",),
}

Definition = tuple[ast.stmt, str]
"""A statement that defines a name, and its docstring."""


def _definitions(body: list[ast.stmt]) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for node, following in itertools.pairwise([*body, ast.Pass()]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            found[node.name] = node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.TypeAlias):
            target = next(ast.iter_child_nodes(node))
            found[ast.unparse(target)] = node, ast.get_docstring(ast.Module([following], [])) or ""
    return {name: each for name, each in found.items() if re.match("[a-zA-Z]|__init__", name)}


def _read(module: str) -> dict[str, Definition]:
    spec = importlib.util.find_spec(module)
    return _definitions(ast.parse(Path(str(spec and spec.origin)).read_bytes()).body)


def _signature(name: str, node: ast.stmt) -> str:
    if isinstance(node, ast.ClassDef):
        parents = [each for each in map(ast.unparse, node.bases) if each != "ABC"]
        generic = f"[{', '.join(map(ast.unparse, node.type_params))}]".removesuffix("[]")
        return f"class {name}{generic}({', '.join(parents)})".removesuffix("()")
    if isinstance(node, ast.FunctionDef) and node.returns:
        if "property" in "".join(map(ast.unparse, node.decorator_list)):
            return f"{name}: {ast.unparse(node.returns)}"
        arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
        return f"{name}({arguments}) -> {ast.unparse(node.returns)}"
    if isinstance(node, ast.AnnAssign):
        default = f" = {ast.unparse(node.value)}" if isinstance(node.value, ast.Constant) else ""
        return f"{name}: {ast.unparse(node.annotation)}{default}"
    return name


def _prose(doc: str) -> Iterator[str]:
    for block in filter(None, inspect.cleandoc(doc).split("\n\n")):
        yield f"```pycon\n{block}\n```" if block.startswith(">>>") else textwrap.fill(block, 100)


def _members(node: ast.ClassDef, *, every: bool) -> Iterator[str]:
    for name, (member, doc) in _definitions(node.body).items():
        if doc or every or name == "__init__":
            required = "abstractmethod" in map(ast.unparse, getattr(member, "decorator_list", ()))
            line = f"- `{_signature(name, member)}`{' (define this)' * required}"
            yield f"{line} {' '.join(doc.split())}"


def _entry(module: str, prefix: str, name: str, definition: Definition) -> Iterator[str]:
    node, doc = definition
    yield f"### `{prefix}{name}`"
    if (code := _signature(name, node)) not in (name, f"class {name}"):
        yield f"```python\n{textwrap.fill(code, 100, subsequent_indent='    ')}\n```"
    yield from _prose(doc)
    # A contract's every member is public. Elsewhere, only those with a docstring are.
    every = ".contracts." in module or module.endswith(".report")
    if isinstance(node, ast.ClassDef) and (members := list(_members(node, every=every))):
        yield "\n".join(line.rstrip() for line in members)


def _exports() -> dict[str, set[str]]:
    """Each module of the core, and the public names that it defines."""
    found: dict[str, set[str]] = {}
    for node in ast.parse(Path(diabfw.__file__).with_suffix(".pyi").read_bytes()).body:
        if isinstance(node, ast.ImportFrom):
            found.setdefault(f"diabfw.{node.module}", set()).update(n.name for n in node.names)
    return found


def interface_page() -> str:
    blocks, exports = [_INTRODUCTION.strip()], _exports()
    for title, endings in _SECTIONS.items():
        blocks.append(f"## {title}")
        for module in (m for ending in endings for m in exports if m.endswith(f".{ending}")):
            for name, (node, doc) in _read(module).items():
                is_reached = isinstance(node, ast.ClassDef) and ".contracts." in module and doc
                if name in exports[module] or (is_reached and not module.endswith("structuring")):
                    blocks += _entry(
                        module, "diabfw." * (name in exports[module]), name, (node, doc)
                    )
    blocks.append("## The kit")
    for module, names in ((f"diabfw_kit.{ending}", names) for ending, names in _KIT.items()):
        defined = _read(module)
        blocks += [b for name in names for b in _entry(module, f"{module}.", name, defined[name])]
    return "\n\n".join(blocks) + "\n"
