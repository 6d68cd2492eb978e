"""The methods, and what is needed to run the study again."""

from collections.abc import Iterator
from typing import ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.report import Paragraph, Plot, Table
from diabfw_kit.toml_text import toml
from diabfw_reports.diagrams import graph_diagram
from diabfw_reports.prose import models, rows, statistics
from diabfw_reports.sections.common import Blocks

_PARAGRAPHS = {
    "Participants": rows.participants,
    "Predictors": rows.predictors,
    "Sample size": rows.sample_size,
    "Evaluation": rows.evaluation,
    "Preparation": models.preparation,
    "Resampling": models.resampling,
    "Models": models.models,
    "Risks and threshold": models.risks,
    "Statistics": statistics.statistics,
}
_DATA = "(data)"


@attrs.frozen
class Methods(Section):
    """What was done, in paragraphs for a paper."""

    title: ClassVar = "Methods"
    order: ClassVar = 15

    def blocks(self, run: Run) -> Blocks:
        for heading, sentences in _PARAGRAPHS.items():
            if text := " ".join(filter(None, sentences(run))):
                yield Paragraph(text, heading=heading)


def _workflow(run: Run) -> Plot:
    record = run.record
    texts, inputs = {_DATA: "The predictors"}, dict[str, tuple[str, ...]]({_DATA: ()})
    for node in record.lineage(record.primary):
        uses = ", ".join(part.name for part in models.parts_at(record, node.parts))
        uses = uses or ("side by side" if node.inputs[1:] else "no step")
        texts[node.name] = f"{node.name.removesuffix('/')}\n{uses}"
        inputs[node.name] = node.inputs or (_DATA,)
    return Plot(
        "workflow",
        "The primary model, from the variables down to its result.",
        graph_diagram(texts, inputs),
    )


def _settings(run: Run) -> Iterator[list[str]]:
    record = run.record
    paths = [part.path for part in record.parts if part.path.startswith("leaks.")]
    paths += [path for node in record.nodes for path in node.parts]
    fits = [record.final, *(fit for model in record.models.values() for fit in model.fits)]
    is_recalibrated = bool(record.recalibration or any(fit and fit.recalibrated for fit in fits))
    paths += ["evaluation", *["calibration"] * is_recalibrated, "decision"]
    for part in models.parts_at(record, paths):
        settings = [f"{key} = {toml(value)}" for key, value in part.options.items()]
        settings += [f"{key} searched in {toml(values)}" for key, values in part.searched.items()]
        yield [part.path, part.name, "; ".join(settings)]


@attrs.frozen
class Settings(Section):
    """The primary model's diagram, and every model's settings."""

    title: ClassVar = "Settings"
    order: ClassVar = 160

    def blocks(self, run: Run) -> Blocks:
        if run.record.nodes:  # An old folder's recipe.toml may not be readable.
            yield _workflow(run)
            caption = "The settings of each step and model, defaults included."
            yield Table("settings", caption, [["Part", "Component", "Options"], *_settings(run)])


@attrs.frozen
class Provenance(Section):
    """Versions, and the data's hash."""

    title: ClassVar = "Versions"
    order: ClassVar = 200

    def blocks(self, run: Run) -> Blocks:
        versions = run.record.versions
        everything = {"Python": versions.python, **versions.plugins, **versions.libraries}
        yield Paragraph(
            ", ".join(f"{name} {version}" for name, version in everything.items()) + "."
        )
        yield Paragraph(f"SHA-256 of the analysed predictors and outcomes: {run.record.data.hash}")
