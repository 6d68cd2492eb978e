"""The methods, written from the run's record, and what is needed to run it again."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import attrs

from diabfw import Part, Run, Section
from diabfw_kit.figures import GREY, WIDTH, blank_figure, shorten
from diabfw_kit.report import Paragraph, Plot, Table
from diabfw_kit.toml_text import toml
from diabfw_reports.sections.common import (
    Blocks,
    evaluation_in_words,
    primary_of,
    threshold_in_words,
    used_at,
)


def _parts(run: Run, *, of_features: bool) -> list[Part]:
    nodes = run.record.lineage(run.record.primary)
    paths = [
        path for node in nodes if node.name.endswith("/") == of_features for path in node.parts
    ]
    return [part for path in dict.fromkeys(paths) if (part := run.record.part(path))]


def _sentences(parts: Iterable[Part]) -> str:
    return " ".join(dict.fromkeys(part.description for part in parts))


def preparation_in_words(run: Run) -> str:
    if steps := _parts(run, of_features=True):
        return f"Each step was fitted on training rows. {_sentences(steps)}"
    return "The models were given the variables with no further step." * bool(run.record.nodes)


def model_in_words(run: Run) -> str:
    return (
        f"The primary result was {run.record.primary}. {_sentences(_parts(run, of_features=False))}"
    )


def risks_in_words(run: Run) -> str:
    text = f"The threshold was {threshold_in_words(run)}."
    if primary_of(run).fits[0].recalibrated and (calibrator := run.record.part("calibration")):
        text += f" {calibrator.description}"
    if prevalence := run.record.data.prevalence:
        text += f" Risks were corrected to a prevalence of {prevalence:.1%}."
    return text


STATISTICS = (
    "AUC and average precision are means over folds; other metrics pool each repeat's rows. "
    "Intervals come from each patient's influence on the metric, with rows that share a group "
    "counted as one, and are widened for the dependence between folds and not narrowed by repeats."
)


def _methods(run: Run) -> Iterator[str]:
    data, record = run.record.data, run.record
    rules = [step.label for step in data.flow if ": " in step.label]
    yield (
        f"We analysed {data.rows:,} rows, of which {data.cases:,} were cases "
        f"({data.positive}), with {len(data.predictors):,} candidate predictors."
    )
    if rules:
        yield f"Rows were eligible by these rules: {'; '.join(rules)}."
    yield f"Performance was estimated by {evaluation_in_words(run)}."
    if record.protocol == "as-published":
        yield (
            f"The run followed a published protocol. {' '.join(record.departures.applied.values())}"
        )
    else:
        yield "No patient was among both the training and the test rows of a split." * (
            record.validation is None
        )
    if before := [part for part in record.parts if part.path.startswith("leaks.")]:
        yield f"These steps ran on the whole table, before it was split. {_sentences(before)}"
    yield from (preparation_in_words(run), model_in_words(run), risks_in_words(run), STATISTICS)
    if (tests := run.table("comparisons")) is not None:
        used = " and ".join(dict.fromkeys([tests["auc_test"][0], tests["accuracy_test"][0]]))
        yield (
            f"Models were compared by {used} tests and, over folds, the corrected resampled "
            "t-test, with Holm's adjustment."
        )
    yield f"The analysis used diabfw {record.versions.diabfw} with seed {record.seed}."


def _diagram(run: Run) -> Any:
    nodes = {node.name: node for node in run.record.lineage(run.record.primary)}
    depths: dict[str, int] = {}
    for name, each in nodes.items():
        depths[name] = 1 + max((depths[source] for source in each.inputs), default=0)
    layers = [
        ["(data)"],
        *(
            [n for n in depths if depths[n] == depth]
            for depth in range(1, max(depths.values()) + 1)
        ),
    ]
    places = {
        node: ((n + 0.5) / len(layer), depth + 0.5)
        for depth, layer in enumerate(layers)
        for n, node in enumerate(layer)
    }
    figure, axes = blank_figure(WIDTH, 0.55 * len(layers), 1, len(layers))
    for layer in layers:
        for node in layer:
            is_data, room = node == "(data)", 100 // len(layer)
            for source in [] if is_data else nodes[node].inputs or ["(data)"]:
                axes.plot(
                    *zip(places[source], places[node], strict=True), color=GREY, linewidth=0.7
                )
            uses = (
                f"{len(run.record.data.predictors)} variables"
                if is_data
                else ", ".join(used_at(run, path)[0] for path in nodes[node].parts)
            )
            label = f"{shorten(node.strip('/()'), room)}\n{shorten(uses or 'side by side', room)}"
            axes.text(
                *places[node],
                label,
                ha="center",
                va="center",
                size=7.5,
                bbox={"boxstyle": "round", "facecolor": "#eaf3f9", "edgecolor": GREY},
            )
    return figure


def _settings(run: Run) -> Iterator[list[str]]:
    paths = dict.fromkeys(path for node in run.record.nodes for path in node.parts)
    for part in filter(None, map(run.record.part, paths)):
        settings = [f"{key} = {toml(value)}" for key, value in part.options.items()]
        settings += [f"{key} searched in {toml(values)}" for key, values in part.searched.items()]
        yield [part.path, part.name, "; ".join(settings)]


@attrs.frozen
class Methods(Section):
    """A methods paragraph, the primary model's diagram, and every setting."""

    title: ClassVar = "Methods"
    order: ClassVar = 160

    def blocks(self, run: Run) -> Blocks:
        yield Paragraph(" ".join(filter(None, _methods(run))))
        if not run.record.nodes:  # An old folder whose recipe.toml cannot be read.
            return
        yield Plot(
            "workflow", "The primary model, from the variables down to its result.", _diagram(run)
        )
        yield Table(
            "settings",
            "Every setting, defaults included.",
            [["Part", "Component", "Options"], *_settings(run)],
        )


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
