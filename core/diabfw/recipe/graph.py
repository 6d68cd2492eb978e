"""The nodes of a recipe: feature sets, the models on them, and ensembles of those."""

import functools
import importlib
import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from diabfw.contracts import record
from diabfw.contracts.component import Component
from diabfw.contracts.entries import Entry
from diabfw.contracts.errors import Fault, InputError
from diabfw.contracts.options import Values
from diabfw.contracts.record import Part
from diabfw.contracts.structuring import plain, structure
from diabfw.recipe.documents import assign


@attrs.frozen(eq=False)
class Use[C: Component = Any]:
    """A component with its options, and the place in the recipe that asks for it."""

    entry: Entry
    component: C
    """The component itself."""
    path: str
    written: str
    """Its name as the recipe gives it, which may say which package."""

    def table(self) -> Values:
        """Its table in a recipe."""
        return {"use": self.written, **plain(self.component)}

    def identity(self) -> str:
        parts = [self.entry.target, self.entry.version, self.table(), self.environment()]
        return json.dumps(parts, default=str)

    def environment(self) -> dict[str, str]:
        return {name: os.environ.get(name, "") for name in self.component.environment}

    def with_options(self, options: Mapping[str, Any]) -> Use:
        """The same component with other values at these dotted keys."""
        changed = assign(plain(self.component), options)
        return attrs.evolve(self, component=structure(type(self.component), changed))

    def part(self, searched: Mapping[str, tuple[Any, ...]] | None = None) -> Part:
        """Its entry in a run's record. Options that a search chose are not among the fixed."""
        searched = {key: tuple(plain(values)) for key, values in (searched or {}).items()}
        fixed = {k: v for k, v in plain(self.component).items() if k not in searched}
        own = "describe" in vars(type(self.component)) and not searched
        settings = [
            f"{key} = {_text(value)}" for key, value in fixed.items() if value not in ([], {})
        ]
        settings += [f"{key} chosen from {_text(values)}" for key, values in searched.items()]
        entry, listed = self.entry, f", with {', '.join(settings)}" * bool(settings)
        sentence = (own and self.component.describe()) or (
            f"The {entry.kind} {entry.name} was used{listed}."
        )
        return Part(self.path, entry.kind, entry.name, entry.package, sentence, fixed, searched)


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


@attrs.frozen(eq=False)
class FeatureSet:
    name: str
    inputs: tuple[FeatureSet, ...]
    steps: tuple[Use, ...]
    variables: tuple[str, ...] = ()
    """Where a set starts from the table, the only ones that it takes."""

    @functools.cached_property
    def lineage(self) -> "tuple[FeatureSet, ...]":  # noqa: UP037 (attrs reads it at once)
        """This set and all that it derives from, each once, inputs first."""
        return (*dict.fromkeys(node for each in self.inputs for node in each.lineage), self)

    def all_steps(self, own: int | None = None) -> list[Use]:
        """Its ancestors' steps, then the first `own` of its own."""
        return [*(step for node in self.lineage[:-1] for step in node.steps), *self.steps[:own]]

    def resamplers(self) -> frozenset[Use]:
        return frozenset(step for step in self.all_steps() if step.entry.kind == "resampler")

    def identity(self, own: int | None = None) -> str:
        """Text that changes whenever the output of the first `own` steps could."""
        shape = {
            node.name: [[each.name for each in node.inputs], node.variables]
            for node in self.lineage
        }
        return json.dumps([shape, {step.path: step.identity() for step in self.all_steps(own)}])


@attrs.frozen(eq=False)
class ModelNode:
    name: str
    features: FeatureSet
    use: Use
    space: Mapping[str, tuple[Any, ...]] = attrs.Factory(dict)
    tuner: Use | None = None
    decider: Use | None = None
    """In place of the recipe's."""
    optional: bool = False

    @property
    def inputs(self) -> tuple[FeatureSet]:
        return (self.features,)

    @property
    def lineage(self) -> tuple[Node, ...]:
        return (*self.features.lineage, self)

    def all_uses(self) -> list[Use]:
        return [*self.features.all_steps(), self.use]

    @property
    def times_to_fit(self) -> int:
        return int(max(use.component.times_to_fit for use in self.all_uses()))

    @property
    def stops_early(self) -> bool:
        return any(use.component.stops_early for use in self.all_uses())

    @property
    def gives_risk(self) -> bool:
        return bool(self.use.component.gives_risk) and not self.features.resamplers()

    def candidate(self, options: Mapping[str, Any]) -> ModelNode:
        """This model with those options, and nothing left to tune."""
        return attrs.evolve(self, use=self.use.with_options(options), space={}, tuner=None)

    def identity(self) -> str:
        return json.dumps([self.name, self.use.identity(), self.features.identity()])


@attrs.frozen(eq=False)
class Vote:
    name: str
    inputs: tuple[Result, ...]
    use: Use

    @functools.cached_property
    def lineage(self) -> "tuple[Node, ...]":  # noqa: UP037 (attrs reads it at once)
        return (*nodes_of(self.inputs), self)

    @property
    def gives_risk(self) -> bool:
        return bool(self.use.component.gives_risk) and all(each.gives_risk for each in self.inputs)


type Result = ModelNode | Vote
type Node = FeatureSet | ModelNode | Vote


def uses_of(node: Node) -> tuple[Use, ...]:
    if isinstance(node, FeatureSet):
        return node.steps
    return (
        (node.use, *filter(None, [node.tuner, node.decider]))
        if isinstance(node, ModelNode)
        else (node.use,)
    )


def nodes_of(results: Iterable[Result]) -> list[Node]:
    """These results and all that they derive from, each once, inputs first."""
    return list(dict.fromkeys(node for result in results for node in result.lineage))


def parts_of(node: Node) -> list[Part]:
    searched = {node.use: node.space} if isinstance(node, ModelNode) else {}
    return [use.part(searched.get(use)) for use in uses_of(node)]


def recorded(results: Iterable[Result]) -> tuple[record.Node, ...]:
    """The graph of these results, as a run's record holds it."""

    def name(node: Node) -> str:
        return f"{node.name}/" if isinstance(node, FeatureSet) else node.name

    return tuple(
        record.Node(
            name(node),
            tuple(map(name, node.inputs)),
            tuple(u.path for u in uses_of(node)),
            getattr(node, "variables", ()),
        )
        for node in nodes_of(results)
    )


def import_libraries(uses: Iterable[Use]) -> dict[str, str]:
    """Import what these components need, and give each library's version."""
    libraries = ["numpy"]
    for use in uses:
        for module in use.component.imports:
            try:
                importlib.import_module(module)
            except Exception as error:
                why = f"{use.written} needs {module}, which cannot be imported: {error}"
                if "libomp" in why:  # The boosters' wheels for macOS do not bring it.
                    why = f"{use.written} needs OpenMP, which is missing; run `brew install libomp`"
                raise InputError(Fault(use.path, why)) from error
            libraries.append(module.partition(".")[0])
    versions = {name: getattr(sys.modules[name], "__version__", "") for name in sorted(libraries)}
    return {name: str(version) for name, version in versions.items() if version}
