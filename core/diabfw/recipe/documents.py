"""A recipe as plain TOML values: its file, `extends`, its protocol and the user's overrides."""

import copy
import datetime
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diabfw.contracts.errors import Fault, InputError, suggest
from diabfw.contracts.options import Values
from diabfw.contracts.structuring import Located

type Document = dict[str, Any]

LARGEST_RECIPE_BYTES = 1_000_000


def shipped_recipes() -> dict[str, Path]:
    """The file of each recipe that can be run by its name."""
    package = Path(__file__).parents[1]
    # The wheel holds them inside the package; a checkout, at its top.
    found = [*package.glob("recipes/*.toml")] or [*package.parents[1].glob("recipes/*.toml")]
    return {path.stem: path for path in sorted(found)}


def find_recipe(name: str | Path, folder: Path = Path()) -> Path:
    """A recipe file, or a shipped recipe by its name."""
    path = folder / Path(name).expanduser()
    if path.is_file():
        return path
    shipped = shipped_recipes()
    if str(name) in shipped:
        return shipped[str(name)]
    advice = suggest(path.stem, shipped)
    raise InputError(f"{str(path)!r} is neither a file nor a shipped recipe. {advice}")


def read_document(source: str | Path) -> tuple[Values, tuple[Path, ...]]:
    """A recipe's unchecked values, over those of the recipes that it extends; and their files."""
    return _read_chain(find_recipe(source), ())


def _read_chain(path: Path, extended_by: tuple[Path, ...]) -> tuple[Document, tuple[Path, ...]]:
    if path.resolve() in extended_by:
        chain = " -> ".join(step.name for step in (*extended_by, path))
        raise InputError(Fault("extends", f"recipes extend each other in a cycle: {chain}"))
    try:
        if path.stat().st_size > LARGEST_RECIPE_BYTES:
            raise InputError(f"{path} is over 1 MB, so it is not a recipe")
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        document: Document = _locate(values, path.resolve().parent)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    files = (*extended_by, path.resolve())
    if "extends" not in document:
        return document, files
    try:
        parent = find_recipe(str(document.pop("extends")), path.parent)
    except InputError as error:
        raise InputError(*error.under("extends"), source=str(path)) from None
    base, files = _read_chain(parent, files)
    return merge(base, document), files


def _locate(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _locate(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_locate(item, folder) for item in value]
    if isinstance(value, datetime.date):  # A date typed without quotes.
        value = value.isoformat()
    if type(value) is str:
        value = Located(value)
        value.folder = folder
    return value


def merge(base: Document, changes: Mapping[str, Any]) -> Document:
    """Tables merge key by key, unless the new one uses another plugin. A `decision` is one rule."""
    merged = dict(base)
    for key, new in changes.items():
        old = merged.get(key)
        if (
            key != "decision"
            and isinstance(old, dict)
            and isinstance(new, dict)
            and not _switches_plugin(old, new)
        ):
            merged[key] = merge(old, new)
        else:
            merged[key] = new
    return merged


def without_removed(document: Document) -> Document:
    """`false` in place of a table, or of a named entry, removes what an extended recipe put
    there."""

    def kept(table: Any) -> Any:
        return (
            {k: v for k, v in table.items() if v is not False} if isinstance(table, dict) else table
        )

    document = dict(kept(document))
    for key in document.keys() & {"features", "models", "ensembles"}:
        document[key] = kept(document[key])
    if isinstance(data := document.get("data"), dict):
        document["data"] = data | {
            key: kept(data[key]) for key in data.keys() & {"variables", "include"}
        }
    return document


def _switches_plugin(old: Document, new: Document) -> bool:
    return "use" in old and "use" in new and old["use"] != new["use"]


def assign(document: Document, values: Mapping[str, Any]) -> Document:
    """Replace the value at each dotted key. `steps.0` and `steps[0]` both index a list."""
    document = copy.deepcopy(document)
    faults = []
    for key, value in values.items():
        try:
            _assign(document, key, _locate(value, Path()))
        except InputError as error:
            faults += error.under(f"--set {key}")
    if faults:
        raise InputError(*faults)
    return document


def _assign(document: Document, key: str, value: object) -> None:
    parts = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^.\[\]]+)', key)]
    if not parts:
        raise InputError("needs a key")
    holder: Any = document
    for part in parts[:-1]:
        slot = _slot(holder, part)
        holder = holder.setdefault(slot, {}) if isinstance(holder, dict) else holder[slot]
    holder[_slot(holder, parts[-1])] = value


def _slot(holder: object, part: str) -> str | int:
    if isinstance(holder, dict):
        return part
    if not isinstance(holder, list):
        raise InputError(f"cannot set {part!r} inside the value {holder!r}")
    if not part.isdecimal() or int(part) >= len(holder):
        raise InputError(f"{part!r} is not a position in a list of {len(holder)}; count from 0")
    return int(part)
