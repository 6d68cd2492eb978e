"""A component by its name, imported and checked only when it is first used."""

import functools
from collections.abc import Iterator
from importlib import metadata
from typing import TYPE_CHECKING

import attrs

from diabfw.contracts.errors import InputError

if TYPE_CHECKING:
    from diabfw.contracts.component import Component

API_VERSION = 1
"""The version of the plugin interface. A component states its own as `api_version`."""

KINDS = {
    kind: "diabfw.analyses" if kind == "analysis" else f"diabfw.{kind}s"
    for kind in (
        *("dataset", "splitter", "preprocessor", "resampler", "extractor", "classifier"),
        *("ensemble", "tuner", "calibrator", "decider", "metric", "audit", "analysis"),
        *("writer", "section", "listener"),
    )
}
"""Each kind of stage, and its group of entry points."""


@attrs.frozen
class Entry:
    """A plugin that a recipe can name."""

    kind: str
    name: str
    package: str
    version: str = ""
    target: str = ""
    """Where its class is, as `module:Class`."""
    given: type[Component] | None = None
    """Or the class itself. Its source cannot be watched, so its fits are never cached."""

    def load(self) -> type[Component]:
        """Its class. Raises `InputError` if that cannot be imported, or has a mistake."""
        return _load(self)


def broken(name: str, package: str, error: BaseException) -> InputError:
    return InputError(f"{name!r} from {package} is broken ({type(error).__name__}: {error})")


@functools.cache
def _load(entry: Entry) -> type[Component]:
    try:
        offered: type[Component] = entry.given or metadata.EntryPoint("", entry.target, "").load()
        if mistake := next(_mistakes(offered, entry.kind), ""):
            raise TypeError(mistake)
    except (Exception, SystemExit) as error:
        raise broken(entry.name, entry.package, error) from error
    return offered


def _mistakes(offered: type[Component], kind: str) -> Iterator[str]:
    from diabfw.contracts.interfaces import INTERFACES

    for field in attrs.fields(offered) if attrs.has(offered) else ():
        if hasattr(INTERFACES[kind], field.name):
            yield f"{field.name} is not an option: write {field.name} = ..., with no annotation"
    if (version := getattr(offered, "api_version", API_VERSION)) != API_VERSION:
        stale = "diabfw" if isinstance(version, int) and version > API_VERSION else "the plugin"
        yield (
            f"it is for version {version} of the plugin API, and this is version {API_VERSION}; "
            f"upgrade {stale}"
        )
    if not issubclass(offered, INTERFACES[kind]) or not attrs.has(offered):
        yield f"it must be an attrs class derived from diabfw.{kind.title()}"
    if missing := sorted(getattr(offered, "__abstractmethods__", ())):
        yield f"it does not define {', '.join(missing)}"
    yield from offered._mistakes()
