"""Finds plugins through entry points, and imports each only when it is first used."""

import contextlib
import functools
from collections.abc import Sequence
from importlib import metadata
from typing import Any

import attrs

from diabfw.contracts.errors import InputError, suggest
from diabfw.contracts.hooks import new_manager

API_VERSION = 1

GROUPS = {
    "dataset": "diabfw.datasets",
    "splitter": "diabfw.splitters",
    "preprocessor": "diabfw.preprocessors",
    "resampler": "diabfw.resamplers",
    "extractor": "diabfw.extractors",
    "classifier": "diabfw.classifiers",
    "ensemble": "diabfw.ensembles",
    "tuner": "diabfw.tuners",
    "calibrator": "diabfw.calibrators",
    "metric": "diabfw.metrics",
    "audit": "diabfw.audits",
    "analysis": "diabfw.analyses",
    "writer": "diabfw.writers",
    "section": "diabfw.sections",
    "listener": "diabfw.listeners",
    "command": "diabfw.commands",
    "api": "diabfw.api",
}
STAGE_KINDS = tuple(kind for kind in GROUPS if kind not in ("command", "api"))


@attrs.frozen
class Entry:
    """An installed plugin, not yet imported."""

    kind: str
    name: str
    package: str
    version: str
    target: str

    def load(self) -> Any:
        return _load(self)


@functools.cache
def _installed() -> tuple[Entry, ...]:
    everything = metadata.entry_points()
    identify = functools.cache(lambda distribution: (distribution.name, distribution.version))
    return tuple(
        Entry(kind, point.name, *identify(point.dist), point.value)
        for kind, group in GROUPS.items()
        for point in sorted(everything.select(group=group), key=lambda point: point.name)
    )


def entries(*kinds: str) -> list[Entry]:
    return [entry for entry in _installed() if entry.kind in kinds]


def find_entry(kinds: Sequence[str], name: str) -> Entry:
    """The one plugin of these kinds that is called `name` or `package:name`."""
    candidates = entries(*kinds)
    found = [entry for entry in candidates if name in (entry.name, f"{entry.package}:{entry.name}")]
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"'{entry.package}:{entry.name}'" for entry in found)
        raise InputError(f"more than one package offers {name!r}; write {choices}")
    wanted = " or ".join(kinds)
    if others := [entry.kind for entry in _installed() if entry.name == name]:
        raise InputError(
            f"{name!r} is of the kind {others[0]}; here it must be of the kind {wanted}"
        )
    advice = suggest(name, [entry.name for entry in candidates])
    raise InputError(f"no {wanted} is called {name!r}. {advice}")


@functools.cache
def _load(entry: Entry) -> Any:
    """Import a plugin, have pluggy check its hooks, and return its component class or command."""
    manager = new_manager()
    hook = manager.hook.diabfw_command if entry.kind == "command" else manager.hook.diabfw_component
    try:
        manager.register(metadata.EntryPoint(entry.name, entry.target, GROUPS[entry.kind]).load())
        manager.check_pending()
        offered = hook()
        if not offered:
            raise TypeError(f"{entry.target} does not implement {hook.name}")
        if entry.kind != "command":
            _check_component(offered[0], entry.kind)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{entry.name!r} from {entry.package} is broken ({cause})") from error
    return offered[0]


def _check_component(offered: type, kind: str) -> None:
    from diabfw.contracts.stages import INTERFACES

    if (version := getattr(offered, "api_version", API_VERSION)) != API_VERSION:
        stale = "diabfw" if version > API_VERSION else "the plugin"
        raise TypeError(
            f"it is for version {version} of the plugin API, and this is version {API_VERSION}; "
            f"upgrade {stale}"
        )
    if not issubclass(offered, INTERFACES[kind]) or not attrs.has(offered):
        raise TypeError(
            f"it must be an attrs class derived from diabfw.{INTERFACES[kind].__name__}"
        )
    if missing := sorted(getattr(offered, "__abstractmethods__", ())):
        raise TypeError(f"it does not define {', '.join(missing)}")


def api_name(name: str) -> Any:
    """What a plugin offers as `diabfw.NAME`, as the serving plugin does `diabfw.load`."""
    for entry in entries("api") if not name.startswith("_") else ():
        if entry.name == name:
            return metadata.EntryPoint(name, entry.target, GROUPS["api"]).load()
    raise AttributeError(f"module 'diabfw' has no attribute {name!r}")


def components(kind: str) -> dict[str, Any]:
    """The class of each plugin of this kind that can be imported, by name."""
    found = {}
    for entry in entries(kind):
        with contextlib.suppress(InputError):
            found[entry.name] = entry.load()
    return found


def component(kind: str, name: str, /, **options: object) -> Any:
    """Build a component by name, as a recipe would. This is how one plugin reaches another."""
    from diabfw.contracts.structuring import structure

    # A built-in name stays the built-in's, whatever else is installed: only a recipe must choose.
    own = [entry for entry in entries(kind) if (entry.package, entry.name) == ("diabfw", name)]
    return structure((own[0] if own else find_entry([kind], name)).load(), options)
