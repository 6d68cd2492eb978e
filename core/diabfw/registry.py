"""The one plugin manager, and finding components through it."""

import functools
import re
from collections.abc import Sequence
from importlib import metadata
from typing import TYPE_CHECKING, Any, overload

import attrs
import pluggy

from diabfw.contracts.entries import KINDS, Entry, broken
from diabfw.contracts.errors import InputError, suggest
from diabfw.contracts.hooks import Defaults, Hooks, hookimpl, implementations

if TYPE_CHECKING:
    import click

    from diabfw.contracts.component import Component


_GROUPS = KINDS | {"hooks": "diabfw.hooks", "command": "diabfw.commands", "api": "diabfw.api"}


@functools.cache
def _installed() -> tuple[Entry, ...]:
    everything = metadata.entry_points()
    identify = functools.cache(lambda distribution: (distribution.name, distribution.version))
    return tuple(
        Entry(kind, point.name, *identify(point.dist), point.value)
        for kind, group in _GROUPS.items()
        for point in sorted(everything.select(group=group), key=lambda point: point.name)
    )


def installed(kind: str) -> list[Entry]:
    return [entry for entry in _installed() if entry.kind == kind]


def imported(entry: Entry) -> Any:
    return metadata.EntryPoint(entry.name, entry.target, "").load()


@attrs.frozen(eq=False)
class _Offer:
    entries: Sequence[Entry]

    @hookimpl
    def diabfw_components(self) -> Sequence[Entry]:
        return self.entries


@functools.cache
def manager() -> pluggy.PluginManager:
    found = pluggy.PluginManager("diabfw")
    found.add_hookspecs(Hooks)
    found.register(_Offer([entry for kind in KINDS for entry in installed(kind)]))
    # pluggy calls the last one first, and a user's plugins must come before our own.
    for entry in sorted(installed("hooks"), key=lambda entry: entry.package != "diabfw"):
        _attach(found, entry)
    return found


def _attach(to: pluggy.PluginManager, entry: Entry) -> object:
    try:
        plugin = imported(entry)
        if not implementations(plugin):
            raise TypeError(f"{entry.target} implements no hook")
        if not to.is_registered(plugin):
            to.register(plugin)
    except (Exception, SystemExit) as error:
        raise broken(entry.name, entry.package, error) from error
    return plugin


def register[T](plugin: T, name: str = "") -> T:
    """Add a component's class, or an object that implements hooks, for this process alone.

    A class is named in snake case unless `name` is given, and replaces one registered under that
    name before. So it suits a notebook, and can be a decorator.

    >>> @attrs.frozen
    ... class Rate(diabfw.Scorer):
    ...     share: float
    ...     def score(self, features):
    ...         return np.full(len(features), self.share)
    >>> @diabfw.register
    ... @attrs.frozen
    ... class SameForAll(diabfw.Classifier):
    ...     accepts = diabfw.ANY_INPUT
    ...     def fit(self, train, context) -> Rate:
    ...         return Rate(float(train.outcome.mean()))
    >>> models = {"flat": {"use": "same_for_all", "features": ["raw"]}}
    >>> recipe = {"data": {"use": "pima"}, "features": {"raw": {}}, "models": models}
    >>> print(diabfw.run(recipe, metrics_only=True).metrics.auc["raw/flat"])
    0.5
    """
    from diabfw.contracts.interfaces import INTERFACES

    if not isinstance(plugin, type):
        if not implementations(plugin):
            raise InputError(f"{plugin!r} is not a component's class, and implements no hook")
        _replace(name or f"hooks {id(plugin)}", plugin)
        return plugin
    name = name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", plugin.__name__).lower()
    kinds = [kind for kind, interface in INTERFACES.items() if issubclass(plugin, interface)]
    if not kinds:
        raise InputError(f"{plugin.__name__} is not derived from a stage such as diabfw.Classifier")
    for rival in (each for each in entries(*kinds) if each.name == name and not each.given):
        raise InputError(f"{name!r} is taken by the package {rival.package}; give another name")
    for kind in kinds:
        (entry := Entry(kind, name, "__main__", given=plugin)).load()
        _replace(f"{kind} {name}", _Offer([entry]))
    return plugin


def _replace(name: str, plugin: object) -> None:
    manager().unregister(name=name)
    try:
        manager().register(plugin, name)
    except pluggy.PluginValidationError as error:
        manager().unregister(name=name)
        raise InputError(str(error)) from None


def defaults() -> Defaults:
    """What the installed plugins give a recipe that names none of its own."""
    offered = manager().hook.diabfw_defaults()
    for wrong in (each for each in offered if not isinstance(each, Defaults)):
        raise InputError(f"a plugin's diabfw_defaults gave {wrong!r}, not a diabfw.Defaults")
    answers = [attrs.astuple(each, recurse=False) for each in offered]
    merged: dict[str, Any] = {
        field.name: next(filter(None, given), "")
        if field.type is str
        else tuple(dict.fromkeys(name for names in reversed(given) for name in names))
        for field, *given in zip(attrs.fields(Defaults), *answers, strict=True)
    }
    return Defaults(**merged)


def recipe_tables() -> dict[str, type]:
    """The top-level keys that plugins add to a recipe, each with its class."""
    answers = reversed(manager().hook.diabfw_recipe_tables())
    return {key: kind for answer in answers for key, kind in answer.items()}


def entries(*kinds: str) -> list[Entry]:
    """Every component of these kinds, or of any kind. None is imported."""
    offered = (entry for each in reversed(manager().hook.diabfw_components()) for entry in each)
    return [entry for entry in offered if entry.kind in (kinds or KINDS)]


def find_entry(kinds: Sequence[str], name: str, *, ours_first: bool = False) -> Entry:
    """The one plugin of these kinds that is called `name` or `package:name`.

    Only a recipe's author can choose between namesakes; for anyone else, `ours_first` does.
    """
    candidates = installed("command") if "command" in kinds else entries(*kinds)
    found = [entry for entry in candidates if name in (entry.name, f"{entry.package}:{entry.name}")]
    found = [entry for entry in found if ours_first and entry.package == "diabfw"] or found
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"'{entry.package}:{entry.name}'" for entry in found)
        raise InputError(f"more than one package offers {name!r}; write {choices}")
    wanted = " or ".join(kinds)
    if others := [entry.kind for entry in entries() if entry.name == name]:
        raise InputError(
            f"{name!r} is of the kind {others[0]}; here it must be of the kind {wanted}"
        )
    advice = suggest(name, [entry.name for entry in candidates])
    raise InputError(f"no {wanted} is called {name!r}. {advice}")


def command(name: str) -> click.Command:
    entry = find_entry(["command"], name)
    others = manager().get_plugins() - {_attach(manager(), entry)}
    for offered in manager().subset_hook_caller("diabfw_command", others)():
        found: click.Command = offered
        return found
    raise broken(name, entry.package, TypeError(f"{entry.target} lacks diabfw_command"))


@overload
def component[C: "Component"](kind: type[C], name: str, /, **options: object) -> C: ...
@overload
def component(kind: str, name: str, /, **options: object) -> Component: ...
def component(kind: type | str, name: str, /, **options: object) -> Component:
    """Build a component by name, as a recipe would. This is how one plugin reaches another."""
    from diabfw.contracts.structuring import structure

    kinds = [kind if isinstance(kind, str) else kind.__name__.lower()]
    return structure(find_entry(kinds, name, ours_first=True).load(), options)
