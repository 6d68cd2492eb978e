"""What a run did and found. results.json holds exactly this."""

from collections.abc import Mapping

import attrs

from diabfw.contracts.counts import Counts, DataSummary, SplitSizes
from diabfw.contracts.data import Finding
from diabfw.contracts.figures import Baseline, Comparison, Estimate, Fit, Performance, Recalibration
from diabfw.contracts.options import Values


@attrs.frozen
class Part:
    """A component that ran."""

    path: str
    """Where the recipe asks for it, such as `features.raw.steps[0]`."""
    kind: str
    name: str
    package: str
    description: str
    """What it did, in a sentence with its settings."""
    options: Values
    """Those that were fixed, defaults included."""
    searched: Mapping[str, tuple[object, ...]] = attrs.Factory(dict)
    tables: tuple[str, ...] = ()
    """Those that an analysis made."""
    settled: Values = attrs.Factory(dict)
    """From `Analysis.settled`."""


@attrs.frozen
class Node:
    """A feature set, a model or an ensemble. A feature set's name ends in a slash."""

    name: str
    inputs: tuple[str, ...]
    parts: tuple[str, ...]
    """The path of each `Part` that it runs, in order."""
    variables: tuple[str, ...] = ()
    """Where a feature set takes only some."""


@attrs.frozen
class Versions:
    """The software that a run used."""

    python: str
    diabfw: str
    libraries: Mapping[str, str]
    plugins: Mapping[str, str]


@attrs.frozen
class Development:
    """The study that a saved model came from."""

    cohorts: tuple[DataSummary, ...]
    """The one that it was built on, and then each that it was recalibrated on."""
    metrics: Mapping[str, Estimate]
    """In the first, before any such recalibration."""
    evaluation: str
    """How they were estimated, as in `10-fold cross-validation`."""


@attrs.frozen
class Validation:
    """How a second cohort relates to the one that a saved model was built on."""

    label: str
    external: bool | None
    """None where that could not be checked."""
    shared_rows: int | None
    trained_on: str
    """The first cohort's `DataSummary.hash`."""
    development: Development | None = None


@attrs.frozen
class Departures:
    """A paper's departures from a leak-free study, each with its reason."""

    applied: Mapping[str, str] = attrs.Factory(dict)
    not_applied: Mapping[str, str] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class Record:
    """What a run did and found. A report should say only what this says."""

    title: str
    protocol: str
    """`leak-free` or `as-published`."""
    departures: Departures
    primary: str
    seed: int
    data: DataSummary
    splits: tuple[SplitSizes, ...]
    models: Mapping[str, Performance]
    """By name, the primary one first."""
    parts: tuple[Part, ...]
    nodes: tuple[Node, ...]
    """The results and all that they derive from, inputs first."""
    findings: tuple[Finding, ...]
    versions: Versions
    validation: Validation | None = None
    averaged: tuple[str, ...] | None = None
    """The metrics that are means over folds; None where the run did not record that."""
    interval_hooks: tuple[str, ...] = ()
    """The modules that were asked for intervals."""
    final: Fit | None = None
    """The primary result fitted on all rows, which is the one that is saved."""
    primary_named: bool | None = None
    """Whether the recipe names it; otherwise it is the first result."""
    refitted_on_test: tuple[str, ...] = ()
    """The steps that a published protocol fitted again on the test rows."""
    tested: Counts | None = None
    """The rows that some split held out, each counted once."""
    baselines: tuple[Baseline, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    recalibration: Recalibration | None = None

    def part(self, path: str) -> Part | None:
        """The component at this place in the recipe, if it ran."""
        return next((part for part in self.parts if part.path == path), None)

    def lineage(self, name: str) -> list[Node]:
        """A node and all that it derives from, inputs first."""
        wanted, found = {name}, []
        for node in reversed(self.nodes):
            if node.name in wanted:
                wanted.update(node.inputs)
                found.append(node)
        return found[::-1]
