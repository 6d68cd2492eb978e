"""From TOML values to attrs classes and back, strictly, with every fault and its path."""

import math
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import mapping_structure_factory
from cattrs.gen import make_dict_structure_fn, override

from diabfw.contracts.errors import Fault, InputError, suggest
from diabfw.contracts.options import Values, unaliased

_NOUNS: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    Path: "a path in quotes",
}


class Located(str):
    """Text that remembers its recipe's folder, so that paths survive `extends`."""

    folder: Path


def structure[T](kind: type[T], value: object) -> T:
    """Build `kind` from TOML values, or raise an InputError with every fault."""
    try:
        return _converter.structure(value, kind)
    except (cattrs.BaseValidationError, ValueError) as error:
        raise InputError(*_faults(error)) from None


def unstructure(value: object) -> object:
    """The TOML values that `structure` turns back into `value`."""
    return plain(value)


def plain(value: Any) -> Any:
    if attrs.has(type(value)):
        value = {field.alias: getattr(value, field.name) for field in attrs.fields(type(value))}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, Path | str) else value


def paths_in(value: Any) -> list[Path]:
    if attrs.has(type(value)):
        value = attrs.astuple(value, recurse=False)
    if isinstance(value, dict | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [path for item in items for path in paths_in(item)]
    return [value] if isinstance(value, Path) else []


def describe_option(field: attrs.Attribute[object]) -> str:
    """What an option takes, in the words that its errors use."""
    return ", ".join(
        filter(None, [describe_type(field.type), field.metadata.get("bounds in words")])
    )


def describe_type(kind: Any) -> str:
    kind = unaliased(kind)
    if get_origin(kind) is Literal:
        return " or ".join(f'"{choice}"' for choice in get_args(kind))
    if _is_union(kind):
        return " or ".join(describe_type(member) for member in _members(kind))
    if get_origin(kind) is tuple:
        return f"a list, each {describe_type(get_args(kind)[0])}"
    return _NOUNS.get(kind, "any value" if kind is Any else "a table")


def _wrong_type(value: object, kind: Any) -> ValueError:
    return ValueError(f"expected {describe_type(kind)}, not {value!r:.80}")


def _is_union(kind: Any) -> bool:
    return isinstance(kind, types.UnionType)


def _made_from(origin: Any) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) is origin


def _members(union: Any) -> list[Any]:
    return [member for member in get_args(union) if member is not types.NoneType]


def _scalar(value: Any, kind: type) -> Any:
    accepted: Any = (int, float) if kind is float else kind
    if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
        raise _wrong_type(value, kind)
    if kind is float and not math.isfinite(value):
        raise ValueError(f"expected a finite number, not {value}")
    return kind(value)


def _path(value: object, kind: type) -> Path:
    if not isinstance(value, str | Path):
        raise _wrong_type(value, Path)
    folder = value.folder if isinstance(value, Located) else Path()
    return (folder / Path(value).expanduser()).resolve()


def _literal(value: object, kind: Any) -> object:
    if not isinstance(value, str):
        raise _wrong_type(value, kind)
    if value not in get_args(kind):
        raise ValueError(f"{value!r} is not a choice here. {suggest(value, get_args(kind))}")
    return str(value)


def _union(value: object, kind: Any) -> object:
    members = _members(kind)
    if value is None and types.NoneType in get_args(kind):
        return None
    for member in members:
        try:
            return _converter.structure(value, member)
        except (cattrs.BaseValidationError, ValueError) as error:
            # A fault inside a list or table of the right kind says more than "wrong type".
            if len(members) == 1 or isinstance(error, cattrs.BaseValidationError):
                raise
    raise _wrong_type(value, kind)


def _only_from(accepted: Any, hook: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def checked(value: object, kind: Any) -> Any:
        if not isinstance(value, accepted):
            raise _wrong_type(value, kind)
        return hook(value, kind)

    return checked


def _tuple_hook(kind: Any) -> Callable[[Any, Any], Any]:
    as_list = _converter.get_structure_hook(list[get_args(kind)[0]])  # type: ignore[misc]
    return _only_from(list | tuple, lambda value, _: tuple(as_list(value, list)))


def _dict_hook(kind: Any) -> Callable[[Any, Any], Any]:
    return _only_from(dict, mapping_structure_factory(kind, _converter))


def _class_hook(kind: type) -> Callable[[Any, Any], Any]:
    def field_hook(field: attrs.Attribute[Any]) -> Callable[[Any, Any], Any]:
        # attrs stops at a class's first failed validator; run here, every field's is reported.
        def hook(value: object, _: Any) -> Any:
            built: Any = _converter.structure(value, field.type)  # type: ignore[arg-type]
            if field.validator:
                field.validator(None, field, built)
            return built

        return hook

    fields = attrs.fields(attrs.resolve_types(kind))
    hooks: dict[str, Any] = {f.name: override(struct_hook=field_hook(f)) for f in fields}
    build: Any = make_dict_structure_fn(kind, _converter, _cattrs_forbid_extra_keys=True, **hooks)
    return _only_from(dict, build)


def _faults(error: BaseException) -> Iterator[Fault]:
    if isinstance(error, cattrs.ClassValidationError | cattrs.IterableValidationError):
        located, general = error.group_exceptions()
        for inner, note in located:
            key = note.name if isinstance(note, cattrs.AttributeValidationNote) else note.index
            if isinstance(inner, KeyError):
                yield Fault(str(key), f"is missing; give {describe_type(note.type)}")
            else:
                step = f"[{key}]" if isinstance(key, int) else key
                yield from (fault.under(step) for fault in _faults(inner))
        for inner in general:
            yield from _faults(inner)
    elif isinstance(error, cattrs.ForbiddenExtraKeysError):
        known = [field.name for field in attrs.fields(error.cl)]
        for key in sorted(error.extra_fields):
            yield Fault(key, f"unknown key. {suggest(key, known)}")
    elif isinstance(error, InputError):
        yield from error.faults
    else:
        yield Fault("", str(error))


_converter = cattrs.Converter()
for _kind in (bool, int, float, str):
    _converter.register_structure_hook(_kind, _scalar)
_converter.register_structure_hook(Path, _path)
_converter.register_structure_hook_func(_made_from(Literal), _literal)
_converter.register_structure_hook_func(_is_union, _union)
_converter.register_structure_hook_factory(_made_from(tuple), _tuple_hook)
_converter.register_structure_hook_factory(
    _made_from(dict),
    _dict_hook,
)
_converter.register_structure_hook_factory(attrs.has, _class_hook)


_converter.register_structure_hook_func(
    lambda kind: kind == Values, _only_from(dict, lambda value, _: dict(value))
)
