"""Fitted objects as arrays, bytes and JSON, in a zip archive. Reading one executes no code."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import IO, Any, get_origin

import attrs
import cattrs
import numpy as np

from diabfw.contracts.options import unaliased

type State = Mapping[str, object]
"""Arrays, bytes and JSON values, nested in tables and lists."""

_INDEX = "state.json"


def _is_array(kind: Any) -> bool:
    return np.ndarray in (kind, get_origin(unaliased(kind)))


_converter = cattrs.Converter(forbid_extra_keys=True)
_converter.register_structure_hook_func(_is_array, lambda value, _: np.asarray(value))
_converter.register_unstructure_hook_func(_is_array, lambda value: value)
_converter.register_structure_hook_func(lambda kind: kind is object, lambda value, _: value)


def to_state(fitted: object) -> State:
    """An attrs object's fields as a `State`.

    >>> diabfw.to_state(diabfw.Fault("depth", "is too large"))
    {'path': 'depth', 'message': 'is too large'}
    """
    if not attrs.has(type(fitted)):
        raise TypeError(f"{type(fitted).__name__} is not an attrs class and defines no state()")
    state: State = _converter.unstructure(fitted)
    return state


def from_state[T](state: object, kind: type[T]) -> T:
    """The attrs object that `to_state` made this of."""
    return _converter.structure(state, kind)


def write_state(state: State, file: IO[bytes], *, compress: bool = False) -> None:
    """Write a `State` as a zip archive."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method) as archive:

        def store(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            number = len(archive.filelist)
            if isinstance(value, np.ndarray):
                with archive.open(name := f"{number}.npy", "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)
            elif isinstance(value, bytes):
                archive.writestr(name := f"{number}.bin", value)
            else:
                raise TypeError(f"a state holds arrays, bytes and JSON, not {type(value).__name__}")
            return {"$member": name}

        archive.writestr(_INDEX, json.dumps(state, default=store))


def read_state(file: IO[bytes]) -> State:
    """Read what `write_state` wrote. No code in it is executed."""
    with zipfile.ZipFile(file) as archive:

        def fetch(table: dict[str, Any]) -> object:
            if set(table) != {"$member"}:
                return table
            content = archive.read(table["$member"])
            is_array = table["$member"].endswith(".npy")
            return np.load(io.BytesIO(content), allow_pickle=False) if is_array else content

        state: State = json.loads(archive.read(_INDEX), object_hook=fetch)
        return state
