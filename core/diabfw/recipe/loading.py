"""Loads a recipe: applies its overrides in order, checks it, and fills in every default."""

from collections.abc import Collection, Mapping
from pathlib import Path

import attrs

import diabfw.registry as registry
from diabfw.contracts.errors import Fault, InputError, suggest
from diabfw.contracts.options import Values
from diabfw.contracts.record import Departures
from diabfw.contracts.stages import Dataset, Splitter
from diabfw.contracts.structuring import paths_in, plain
from diabfw.recipe.documents import (
    Document,
    assign,
    find_recipe,
    merge,
    read_document,
    without_removed,
)
from diabfw.recipe.graph import ModelNode, Result, Use, Vote, nodes_of, uses_of
from diabfw.recipe.parsing import GraphBuilder, Parser
from diabfw.recipe.settings import (
    Departure,
    Leaks,
    Settings,
)

RecipeSource = str | Path | Values


@attrs.frozen(eq=False, kw_only=True)
class Recipe:
    """A checked recipe, with every default filled in."""

    name: str
    """Its file's name, without the ending."""
    source: str
    settings: Settings
    """Its top-level keys."""
    as_published: bool
    departures: Departures
    data: Use[Dataset]
    """The dataset."""
    evaluation: Use[Splitter]
    """The splitter."""
    before_split: tuple[Use, ...]
    results: Mapping[str, Result]
    """By name, the primary one first."""
    metrics: dict[str, Use]
    calibrator: Use | None
    decider: Use | None
    audits: tuple[Use, ...]
    analyses: dict[str, Use]
    writers: tuple[Use, ...]
    listeners: tuple[Use, ...]
    tables: Mapping[str, object]
    """Those that plugins add, by key."""
    files: tuple[Path, ...] = ()
    """Its own file, and those that it extends."""

    @property
    def primary(self) -> str:
        """The name of the result that is reported first."""
        return next(iter(self.results))

    @property
    def title(self) -> str:
        """Its title or, without one, its name."""
        return self.settings.title or self.name

    @property
    def protocol(self) -> str:
        """`leak-free` or `as-published`."""
        return "as-published" if self.as_published else "leak-free"

    @property
    def leaks(self) -> Leaks:
        return self.settings.leaks or Leaks()

    def only(self, names: Collection[str], *, members: bool = True) -> Recipe:
        """This recipe with just these results and their members, which do not change."""
        kept = {name: self.results[name] for name in names}
        inner = [n for n in nodes_of(kept.values()) if members and isinstance(n, ModelNode | Vote)]
        return attrs.evolve(self, results=kept | {node.name: node for node in inner})

    def uses(self) -> list[Use]:
        nodes = nodes_of(self.results.values())
        return [
            self.data,
            self.evaluation,
            *self.before_split,
            *(use for node in nodes for use in uses_of(node)),
            *filter(None, [self.calibrator, self.decider]),
            *(*self.metrics.values(), *self.audits, *self.listeners),
        ]

    def inputs(self) -> list[Path]:
        """Its files, and every file that an option names."""
        uses = [*self.uses(), *self.analyses.values()]
        return [*self.files, *(path for use in uses for path in paths_in(use.component))]

    def document(self, *, whole: bool = True) -> Values:
        """The recipe with every default filled in. Running it gives the same results.

        Without `whole`, it has only what its results derive from.
        """
        document: Document = plain(self.settings) | plain(self.tables)
        document |= {"primary": self.primary, "features": {}, "models": {}, "ensembles": {}}
        document |= {"data": self.data.table(), "evaluation": self.evaluation.table()}
        if self.calibrator and self.settings.calibration is not None:
            document["calibration"] = self.calibrator.table()
        if self.decider:
            document["decision"] = self.decider.table()
        document["analyses"] |= {name: plain(use.component) for name, use in self.analyses.items()}
        document["writers"] = [
            use.table() for use in self.writers if use.path.startswith("writers[")
        ]
        document["listeners"] = [listener.table() for listener in self.listeners]
        for node in nodes_of(self.results.values()):
            if isinstance(node, Vote):
                members = [member.name for member in node.inputs]
                document["ensembles"][node.name] = {**node.use.table(), "members": members}
            elif isinstance(node, ModelNode):
                name = node.name.partition("/")[2]
                features = self.settings.models[name]["features"]
                table = document["models"].setdefault(name, dict(node.use.table()))
                used = [*table.get("features", []), node.features.name]
                table["features"] = plain(features) if whole else used
                table |= {"decision": node.decider.table()} if node.decider else {}
                table |= {"optional": True} if node.optional else {}
                if node.tuner:
                    table |= {"tune": plain(dict(node.space)), "search": node.tuner.table()}
            else:
                table = {"from": [each.name for each in node.inputs]} if node.inputs else {}
                table |= {"variables": list(node.variables)} if node.variables else {}
                document["features"][node.name] = table | {"steps": [s.table() for s in node.steps]}
        document["compare"] = document["compare"] if whole else []
        for section in ("features", "models", "ensembles") if whole else ():
            written = plain(getattr(self.settings, section))
            document[section] = written | document[section]
        if self.as_published:
            # The overrides are already in place; what leaks must still be a protocol's to set.
            leaking = {key: document.pop(key) for key in ("data", "leaks") if key in document}
            why = " ".join(self.departures.applied.values())
            document["paper"]["protocol"] = {"as_run": {"why": why, "set": leaking}}
        return document


class RecipeError(InputError):
    """Keeps the parts that had no fault, so that the data's faults can be reported with it."""

    data: Use | None = None
    evaluation: Use | None = None
    audits: tuple[Use, ...] = ()
    as_published: bool = False


def load_recipe(
    source: RecipeSource,
    *,
    as_published: bool | Collection[str] = False,
    data: Values | None = None,
    overrides: Values | None = None,
) -> Recipe:
    """Read a recipe from a file, a shipped recipe's name or a mapping.

    `as_published` applies the paper's whole protocol, or just the named departures. Then `data`
    replaces the `[data]` table, and `overrides` the values at its dotted keys.
    """
    files: tuple[Path, ...] = ()
    if isinstance(source, Mapping):
        document, name, label = source, "recipe", "The recipe"
    else:
        document, files = read_document(source)
        name, label = find_recipe(source).stem, str(source)
    recipe = build_recipe(Parser(), dict(document), as_published, data, overrides, label)
    return attrs.evolve(recipe, name=name, files=files)


def build_recipe(
    parser: Parser,
    document: Document,
    as_published: bool | Collection[str],
    data: Values | None = None,
    overrides: Values | None = None,
    label: str = "",
) -> Recipe:
    overrides = overrides or {}
    about_paper = {key: value for key, value in overrides.items() if key.split(".")[0] == "paper"}
    document = assign(document, about_paper)
    if "leaks" in document or any(key.split(".")[0] == "leaks" for key in overrides):
        parser.fault("leaks", "only [paper.protocol] may set this; it applies with --as-published")

    departures = _departures(parser, document, as_published)
    displaced = {n: d.why for n, d in departures.items() if data is not None and "data" in d.set}
    applied = {n: d.why for n, d in departures.items() if n not in displaced}
    for departure in departures.values():
        document = merge(document, departure.set)
    if data is not None:
        document["data"] = dict(data)
        applied |= {n: departures[n].why for n in displaced if set(departures[n].set) != {"data"}}
    rest = {key: value for key, value in overrides.items() if key not in about_paper}
    document = parser.attempt("", assign, document, rest) or document
    protocol = Departures(applied, displaced) if as_published else None
    return _build(parser, without_removed(document), protocol, label)


def _protocol_of(document: Document) -> object:
    """The one part of `[paper]` that the runner reads. The rest is a plugin's."""
    paper = document.get("paper")
    return paper.get("protocol", {}) if isinstance(paper, dict) else {}


def _departures(
    parser: Parser, document: Document, wanted: bool | Collection[str]
) -> dict[str, Departure]:
    protocol = parser.read(dict[str, Departure], _protocol_of(document), "paper.protocol") or {}
    if wanted and not isinstance(document.get("paper"), dict):
        parser.fault("--as-published", "this recipe has no [paper]; run it without that option")
    names = protocol if wanted is True else wanted or ()
    for name in set(names) - set(protocol):
        parser.fault("paper.protocol", f"has no {name!r}. {suggest(name, protocol)}")
    return {name: departure for name, departure in protocol.items() if name in names}


def _build(parser: Parser, document: Document, protocol: Departures | None, label: str) -> Recipe:
    defaults = parser.defaults
    document = {"metrics": defaults.metrics, "outputs": defaults.outputs} | document
    # Key by key, so that a fault in one leaves the others to be checked.
    added = registry.recipe_tables()
    tables = {key: parser.read(added[key], document[key], key) for key in added if key in document}
    known = [*attrs.fields_dict(Settings), *added]
    for key in (key for key in document if key not in known):
        parser.fault(key, f"unknown key. {suggest(key, known)}")
    own = [key for key in document if key in known and key not in added]
    parts = {key: parser.read(Settings, {key: document[key]}, "") for key in own}
    settings = Settings(**{key: getattr(part, key) for key, part in parts.items() if part})
    data = None
    if settings.data is not None:
        data = parser.use(["dataset"], settings.data, "data")
    elif "data" not in document:
        by_protocol = any("data" in d.set for d in _departures(Parser(), document, True).values())
        fix = "pass --as-published" if by_protocol else "add one, or pass --data and --target"
        parser.fault("data", f"the recipe has no [data] table; {fix}")
    evaluation = parser.use(
        ["splitter"], {"use": defaults.splitter, **settings.evaluation}, "evaluation"
    )
    before_split = [
        step
        for key, tables in (settings.leaks or Leaks()).before_split.items()
        for step in parser.steps(tables, f"leaks.before_split.{key}") or ()
    ]
    graph = GraphBuilder(parser, settings.features, settings.models, settings.ensembles)
    if not graph.results:
        parser.fault(
            "models", "the recipe has no model; add [models.NAME] with a classifier to use"
        )
    elif settings.primary:
        graph.result(settings.primary, "primary")
    for number, pair in enumerate(settings.compare):
        if len(pair) != 2 or pair[0] == pair[1]:
            parser.fault(f"compare[{number}]", f"needs two different results, not {list(pair)}")
        for name in pair:
            graph.result(name, f"compare[{number}]")
    metrics = {m: parser.use(["metric"], {"use": m}, "metrics") for m in settings.metrics}
    calibrator = parser.optional("calibrator", settings.calibration, "calibration")
    decider = parser.optional("decider", settings.decision or None, "decision")
    audits = [
        parser.use(["audit"], {"use": a}, "audits")
        for a in dict.fromkeys(defaults.audits + settings.audits)
    ]
    analyses = {
        key: parser.use(
            ["analysis"], {**({} if options is True else options), "use": key}, f"analyses.{key}"
        )
        for key, options in (dict.fromkeys(defaults.analyses, True) | settings.analyses).items()
        if options is not False
    }
    writers = [
        parser.use(["writer"], {"use": key}, "outputs") for key in dict.fromkeys(settings.outputs)
    ]
    writers += [
        parser.use(["writer"], table, f"writers[{n}]") for n, table in enumerate(settings.writers)
    ]
    listeners = [
        parser.use(["listener"], table, f"listeners[{n}]")
        for n, table in enumerate(settings.listeners)
    ]
    if not document["metrics"]:
        parser.fault("metrics", "needs at least one metric")
    results = {key: result for key, result in graph.results.items() if result}
    nodes = nodes_of(results.values())
    for use in (data, evaluation, *(use for node in nodes for use in uses_of(node))):
        if use and use.component.leak and protocol is None:
            fix = "only [paper.protocol] may use it, with --as-published"
            parser.fault(f"{use.path}.use", f"{use.written} leaks: {use.component.leak}; {fix}")

    if parser.faults or not (data and evaluation):
        error = RecipeError(*(_tidy(fault) for fault in parser.faults), source=label)
        error.data, error.evaluation, error.audits = data, evaluation, tuple(filter(None, audits))
        error.as_published = protocol is not None
        raise error
    primary = settings.primary or next(iter(results))
    return Recipe(
        name="",
        source=label,
        settings=settings,
        tables=tables,
        as_published=protocol is not None,
        departures=protocol or Departures(),
        data=data,
        evaluation=evaluation,
        before_split=tuple(before_split),
        results={primary: results[primary]} | results,
        metrics={key: metric for key, metric in metrics.items() if metric},
        calibrator=calibrator,
        decider=decider,
        audits=tuple(filter(None, audits)),
        analyses={key: analysis for key, analysis in analyses.items() if analysis},
        writers=tuple(sorted(filter(None, writers), key=lambda use: use.component.order)),
        listeners=tuple(filter(None, listeners)),
    )


def _tidy(fault: Fault) -> Fault:
    """These are given by name alone, so they have no `use` key to point at."""
    by_name = fault.path.partition(".")[0] in ("metrics", "audits", "analyses", "outputs")
    return Fault(fault.path.removesuffix(".use"), fault.message) if by_name else fault
