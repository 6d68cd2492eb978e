"""Builds a recipe's graph from its tables, collecting every fault on the way."""

import functools
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import attrs

import diabfw.registry as registry
from diabfw.contracts.errors import Fault, InputError, suggest
from diabfw.contracts.options import Values
from diabfw.contracts.structuring import structure
from diabfw.recipe.documents import Document
from diabfw.recipe.graph import FeatureSet, ModelNode, Result, Use, Vote

STEP_KINDS = ("preprocessor", "resampler", "extractor")
MOST_NODES = 500
DEEPEST_CHAIN = 50
_MODEL_KEYS = ("features", "tune", "search")

_UNLESS_OPTIONS = ("decision", "optional")
"""Keys of a model, unless its classifier has options of these names."""
_SET_KEYS = ("from", "variables", "steps")
_NAME = re.compile(r"\w[\w-]{0,63}")


class Parser:
    """Each method returns None for a part that has a fault, and notes the fault."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.defaults = registry.defaults()
        self._default_names = {
            name
            for given in attrs.astuple(self.defaults)
            for name in ([given] if isinstance(given, str) else given)
        }

    def fault(self, path: str, message: str) -> None:
        self.faults.append(Fault(path, message))

    def attempt[T](self, path: str, action: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return action(*arguments)
        except InputError as error:
            self.faults += error.under(path)
            return None

    def read[T](self, kind: type[T], value: object, path: str) -> T | None:
        return self.attempt(path, structure, kind, value)

    def names(self, value: object, path: str) -> tuple[str, ...] | None:
        """One name, or a list of different ones."""
        names = self.read(tuple[str, ...], [value] if isinstance(value, str) else value, path)
        if names is not None and (not names or len(set(names)) < len(names)):
            self.fault(path, f"needs at least one name, and each only once, not {list(names)}")
            return None
        return names

    def use(
        self, kinds: Sequence[str], table: Document, path: str, own_keys: Sequence[str] = ()
    ) -> Use | None:
        """The component that a table names. `own_keys` are the recipe's, not the component's."""
        name = table.get("use")
        if not name or not isinstance(name, str):
            advice = suggest("", [entry.name for entry in registry.entries(*kinds)])
            self.fault(f"{path}.use", f"must name a {' or '.join(kinds)}. {advice}")
            return None
        # A default's name is no choice of the recipe's, so a namesake cannot make it ambiguous.
        find = functools.partial(registry.find_entry, ours_first=name in self._default_names)
        entry = self.attempt(f"{path}.use", find, kinds, str(name))
        built = entry and self.attempt(f"{path}.use", entry.load)
        if not entry or not built:
            return None
        own_keys = [
            k
            for k in own_keys
            if k not in _UNLESS_OPTIONS or not hasattr(attrs.fields(cast(Any, built)), k)
        ]
        options = {key: value for key, value in table.items() if key not in ("use", *own_keys)}
        known = [*attrs.fields_dict(cast(Any, built)), *own_keys]
        for key in [key for key in options if key not in known]:
            self.fault(f"{path}.{key}", f"unknown key for {name}. {suggest(key, known)}")
            del options[key]
        component = self.read(built, options, path)
        return None if component is None else Use(entry, component, path, str(name))

    def optional(self, kind: str, table: Document | None, path: str) -> Use | None:
        """A component that a study can do without, where no plugin gives a default."""
        default = getattr(self.defaults, kind)
        wanted = default or table is not None
        return self.use([kind], {"use": default, **(table or {})}, path) if wanted else None

    def steps(self, tables: object, path: str) -> tuple[Use, ...] | None:
        listed = self.read(tuple[Document, ...], tables, path)
        if listed is None:
            return None
        return complete([self.use(STEP_KINDS, t, f"{path}[{n}]") for n, t in enumerate(listed)])


def complete[T](parts: Iterable[T | None]) -> tuple[T, ...] | None:
    """All the parts, or None where one has a fault."""
    listed = list(parts)
    whole = tuple(part for part in listed if part is not None)
    return whole if len(whole) == len(listed) else None


def parse_chain(chain: Sequence[str | Values], asked_by: str) -> ModelNode:
    """Some steps and a classifier, outside any recipe. Each different chain has its own path."""
    *steps, model = [{"use": each} if isinstance(each, str) else dict(each) for each in chain]
    parser, path = Parser(), f"{asked_by}.{zlib.crc32(ascii([steps, model]).encode()):08x}"
    parsed, use = parser.steps(steps, path), parser.use(["classifier"], model, path)
    if parser.faults or parsed is None or use is None:
        raise InputError(*(fault.message for fault in parser.faults))
    return ModelNode(path, FeatureSet(path, (), parsed), use)


class GraphBuilder:
    def __init__(
        self, parser: Parser, features: Document, models: Document, ensembles: Document
    ) -> None:
        self._parser = parser
        self._tables = {"features": features, "ensembles": ensembles}
        self._open: list[tuple[str, str]] = []
        self.features: dict[str, FeatureSet | None] = {}
        self.results: dict[str, Result | None] = {}
        if len(features) + len(models) + len(ensembles) > MOST_NODES:
            raise InputError(f"has over {MOST_NODES} feature sets, models and ensembles")
        for section, tables in {**self._tables, "models": models}.items():
            for name in tables:
                if not _NAME.fullmatch(name):
                    parser.fault(f"{section}.{name}", "a name has up to 64 letters, digits, _ or -")
        for name in features:
            self._feature_set(name, "features")
        for name, table in models.items():
            self._add_models(name, table)
        for name in ensembles:
            self.result(name, "ensembles")

    def _feature_set(self, name: str, asked_by: str) -> FeatureSet | None:
        return self._resolve("features", name, asked_by, self.features, self._build_feature_set)

    def result(self, name: str, asked_by: str) -> Result | None:
        if f"?/{name.rpartition('/')[2]}" in self.results:
            return None  # That model's `features` key already has a fault.
        return self._resolve("ensembles", name, asked_by, self.results, self._build_vote)

    def _resolve[T](
        self,
        section: str,
        name: str,
        asked_by: str,
        built: dict[str, T | None],
        build: Callable[[str, Document], T | None],
    ) -> T | None:
        if name in built:
            return built[name]
        tables = self._tables[section]
        if name not in tables:
            noun = "feature set" if section == "features" else "result"
            advice = suggest(name, [*built, *tables])
            self._parser.fault(asked_by, f"no {noun} is called {name!r}. {advice}")
        elif (section, name) in self._open:
            cycle = [each for _, each in self._open[self._open.index((section, name)) :]]
            self._parser.fault(asked_by, f"makes a cycle: {' -> '.join([*cycle, name])}; break it")
        elif len(self._open) >= DEEPEST_CHAIN:
            self._parser.fault(asked_by, f"makes a chain of over {DEEPEST_CHAIN} nodes")
        else:
            self._open.append((section, name))
            built[name] = build(name, tables[name])
            self._open.pop()
        return built.get(name)

    def _build_feature_set(self, name: str, table: Document) -> FeatureSet | None:
        parser, path = self._parser, f"features.{name}"
        for key in table.keys() - set(_SET_KEYS):
            parser.fault(f"{path}.{key}", f"unknown key. {suggest(key, _SET_KEYS)}")
        variables = (
            parser.names(table["variables"], f"{path}.variables") if "variables" in table else ()
        )
        if variables and "from" in table:
            parser.fault(
                f"{path}.variables", "belongs to a set that starts from the table, with no from"
            )
        sources = parser.names(table["from"], f"{path}.from") if "from" in table else ()
        inputs = complete(self._feature_set(source, f"{path}.from") for source in sources or ())
        steps = parser.steps(table.get("steps", []), f"{path}.steps")
        if sources is None or inputs is None or steps is None:
            return None
        if len({each.resamplers() for each in inputs}) > 1:
            parser.fault(
                f"{path}.from",
                "joins feature sets whose rows differ, because they were resampled separately; "
                "resample after the join, or once in a set that all of them come from",
            )
        return FeatureSet(name, inputs, steps, variables or ())

    def _add_models(self, name: str, table: Document) -> None:
        parser, path = self._parser, f"models.{name}"
        use = parser.use(["classifier"], table, path, _MODEL_KEYS + _UNLESS_OPTIONS)
        if use and (taken := attrs.fields_dict(type(use.component)).keys() & set(_MODEL_KEYS)):
            parser.fault(
                path, f"{use.written} has an option {min(taken)!r}, which is a model's key"
            )
        space = self._space(table, use, path) if use else None
        tuner = None
        if "tune" in table:
            search = parser.read(dict[str, Any], table.get("search", {}), f"{path}.search") or {}
            tuner = parser.use(
                ["tuner"], {"use": parser.defaults.tuner, **search}, f"{path}.search"
            )
            for objection in tuner.component.objections(space) if tuner and space else ():
                parser.fault(f"{path}.tune", objection)
        elif "search" in table:
            parser.fault(f"{path}.search", "has nothing to search; add tune = { OPTION = [...] }")
        own = {
            key: table[key]
            for key in _UNLESS_OPTIONS
            if key in table and use and key not in use.table()
        }
        rule = (
            parser.read(dict[str, Any], own["decision"], f"{path}.decision")
            if "decision" in own
            else None
        )
        decider = None if rule is None else parser.optional("decider", rule, f"{path}.decision")
        optional = parser.read(bool, own.get("optional", False), f"{path}.optional")
        sets = None
        if "features" in table:
            sets = parser.names(table["features"], f"{path}.features")
        else:
            advice = suggest("", self._tables["features"])
            parser.fault(f"{path}.features", f"is missing; list its feature sets. {advice}")
        for source in sets or ["?"]:
            features = self._feature_set(source, f"{path}.features") if sets else None
            result = f"{source}/{name}"
            self.results[result] = None
            if use and features and space is not None:
                self.results[result] = ModelNode(
                    result, features, use, space, tuner if space else None, decider, bool(optional)
                )

    def _space(self, table: Document, use: Use, path: str) -> Mapping[str, tuple[Any, ...]] | None:
        """The values to try for each option, each checked as the option itself would be."""
        parser, before = self._parser, len(self._parser.faults)
        path = f"{path}.tune"
        asked = dict(_dotted(parser.read(dict[str, Any], table.get("tune", {}), path) or {}))
        space = parser.read(dict[str, tuple[Any, ...]], asked, path) or {}
        for key, values in space.items():
            for value in values:
                parser.attempt(path, use.with_options, {key: value})
            if not values:
                parser.fault(f"{path}.{key}", "needs at least one value to try")
        return space if len(parser.faults) == before else None

    def _build_vote(self, name: str, table: Document) -> Vote | None:
        parser, path = self._parser, f"ensembles.{name}"
        use = parser.use(["ensemble"], table, path, ("members",))
        names = parser.names(table.get("members", []), f"{path}.members")
        members = complete(self.result(member, f"{path}.members") for member in names or ())
        if use and names:
            for objection in use.component.objections(names):
                parser.fault(path, objection)
        return Vote(name, members, use) if use and members else None


def _dotted(table: Document) -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", item) for inner, item in _dotted(value))
        else:
            yield key, value
