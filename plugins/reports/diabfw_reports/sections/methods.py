"""The methods, written from the recipe, and what is needed to run it again."""

from collections.abc import Iterator
from typing import Any, ClassVar

import attrs

from diabfw import Run, Section
from diabfw_kit.figures import GREY, WIDTH, blank_figure, shorten
from diabfw_kit.report import Bullets, Paragraph, Plot, Table
from diabfw_reports.sections.common import (
    Blocks,
    evaluation_in_words,
    primary_of,
    threshold_in_words,
)

_STRUCTURE = ("use", "features", "members", "tune", "search")
_STEPS = {
    "encode": "categories were coded as indicators",
    "impute": "missing values were filled from the training rows ({strategy})",
    "standardize": "variables were standardised",
    "min_max": "variables were scaled to between 0 and 1",
    "drop_sparse_rows": "training rows with over {max_missing:.0%} missing were dropped",
    "select_extra_trees": "up to {keep} features were kept by their importance in extra trees",
    "select_chi_square": "up to {keep} features were kept by a chi-square test",
    "select_mutual_information": "up to {keep} features were kept by mutual information",
    "prune_correlated": "features correlated above {threshold} were pruned",
    "pca": "principal components were taken",
    "smote": "the classes were balanced with SMOTE",
    "adasyn": "the classes were balanced with ADASYN",
    "oversample": "the rarer class was oversampled",
    "undersample": "the commoner class was undersampled",
    "normal_scores": "numbers were replaced by their normal scores",
    "fourier": "random Fourier features were added",
    "splines": "numbers were expanded into splines",
}


def inputs_of(recipe: dict[str, Any], node: str) -> list[str]:
    """A result's or a feature set's inputs. A feature set is written with a slash after it."""
    if node in recipe["ensembles"]:
        return list(recipe["ensembles"][node]["members"])
    features, _, model = node.partition("/")
    sources = [features] if model else recipe["features"][features].get("from", [])
    return [f"{source}/" for source in sources]


def lineage(recipe: dict[str, Any], node: str) -> list[str]:
    found: dict[str, None] = {}

    def visit(name: str) -> None:
        if name not in found:
            for source in inputs_of(recipe, name):
                visit(source)
            found[name] = None

    visit(node)
    return list(found)


def tables_of(recipe: dict[str, Any], node: str) -> list[dict[str, Any]]:
    features, _, model = node.partition("/")
    if node in recipe["ensembles"]:
        return [recipe["ensembles"][node]]
    return [recipe["models"][model]] if model else list(recipe["features"][features]["steps"])


def preparation_in_words(run: Run) -> str:
    sets = [node for node in lineage(run.recipe, run.results["primary"]) if node.endswith("/")]
    phrases = [
        _STEPS[step["use"]].format(**step)
        if step["use"] in _STEPS
        else f"features were learned by a {step['use']} network"
        if "epochs" in step
        else f"{step['use']} was applied"
        for node in sets
        for step in tables_of(run.recipe, node)
    ]
    return (
        f"Within the training rows, {'; '.join(dict.fromkeys(phrases))}."
        if phrases
        else "The variables were used as they are."
    )


def model_in_words(run: Run) -> str:
    recipe, primary = run.recipe, run.results["primary"]
    (table,) = tables_of(recipe, primary)
    models = [
        t
        for node in lineage(recipe, primary)
        if not node.endswith("/")
        for t in tables_of(recipe, node)
    ]
    text = f"The primary model, named before the run, was {table['use'].replace('_', ' ')}"
    if members := [
        each["use"].replace("_", " ")
        for each in models
        if "members" not in each and each is not table
    ]:
        text += f" over {', '.join(members)}"
    if tuned := [each for each in models if "tune" in each]:
        options = ", ".join(dict.fromkeys(key for each in tuned for key in each["tune"]))
        search = tuned[0]["search"]
        text += (
            f"; {options} came from a {search['use']} search by "
            f"{search.get('metric', 'its own rule')} in {recipe['inner']['folds']} inner folds"
        )
    return f"{text}."


def risks_in_words(run: Run) -> str:
    text = f"The threshold was {threshold_in_words(run)}."
    if primary_of(run)["fits"][0]["recalibrated"]:
        method = run.recipe.get("calibration", {"use": "platt"})["use"].replace("platt", "Platt")
        text += (
            f" Scores were turned into risks by {method} recalibration on held-out training rows."
        )
    if prevalence := run.results["data"].get("prevalence"):
        text += f" Risks were corrected to a prevalence of {prevalence:.1%}."
    return text


STATISTICS = (
    "AUC and average precision are means over folds; other metrics pool each repeat's rows. "
    "Intervals come from each patient's influence on the metric, with rows that share a group "
    "counted as one, and are widened for the dependence between folds and not narrowed by repeats."
)


def _methods(run: Run) -> Iterator[str]:
    data, results = run.results["data"], run.results
    rules = [step["label"] for step in data["flow"] if ": " in step["label"]]
    yield (
        f"We analysed {data['rows']:,} rows, of which {data['cases']:,} were cases "
        f"({data['positive']}), with {len(data['predictors']):,} candidate predictors."
    )
    if rules:
        yield f"Rows were eligible by these rules: {'; '.join(rules)}."
    yield f"Performance was estimated by {evaluation_in_words(run)}."
    if results["protocol"] == "as-published":
        yield (
            "The run followed a published protocol. "
            f"{' '.join(results['departures']['applied'].values())}"
        )
    else:
        yield "No patient was among both the training and the test rows of a split." * (
            "validation" not in results
        )
    yield from (preparation_in_words(run), model_in_words(run), risks_in_words(run), STATISTICS)
    if (tests := run.table("comparisons")) is not None:
        used = " and ".join(dict.fromkeys([tests["auc_test"][0], tests["accuracy_test"][0]]))
        yield (
            f"Models were compared by {used} tests and, over folds, the corrected resampled "
            "t-test, with Holm's adjustment."
        )
    yield f"The analysis used diabfw {results['versions']['diabfw']} with seed {results['seed']}."


def _diagram(run: Run) -> Any:
    recipe, depths = run.recipe, dict[str, int]()
    for node in lineage(recipe, run.results["primary"]):
        depths[node] = 1 + max((depths[source] for source in inputs_of(recipe, node)), default=0)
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
            for source in [] if is_data else inputs_of(recipe, node) or ["(data)"]:
                axes.plot(
                    *zip(places[source], places[node], strict=True), color=GREY, linewidth=0.7
                )
            uses = (
                f"{len(run.results['data']['predictors'])} variables"
                if is_data
                else ", ".join(t["use"] for t in tables_of(recipe, node))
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


def _settings(recipe: dict[str, Any]) -> Iterator[list[str]]:
    parts = [
        (f"features.{name}", step)
        for name, table in recipe["features"].items()
        for step in table.get("steps", [])
    ]
    parts += [
        (f"{section}.{name}", table)
        for section in ("models", "ensembles")
        for name, table in recipe[section].items()
    ]
    for place, table in parts:
        tuned = table.get("tune", {})
        fixed = [
            f"{key} = {value}" for key, value in table.items() if key not in (*_STRUCTURE, *tuned)
        ]
        yield [
            place,
            table["use"],
            "; ".join([*fixed, *(f"{key} searched in {values}" for key, values in tuned.items())]),
        ]


@attrs.frozen
class Methods(Section):
    """A methods paragraph, the primary model's diagram, and every setting."""

    title: ClassVar = "Methods"
    order: ClassVar = 160

    def blocks(self, run: Run) -> Blocks:
        yield Paragraph(" ".join(filter(None, _methods(run))))
        yield Plot(
            "workflow", "The primary model, from the variables down to its result.", _diagram(run)
        )
        yield Table(
            "settings",
            "Every setting, defaults included.",
            [["Part", "Component", "Options"], *_settings(run.recipe)],
        )
        if assumptions := run.recipe.get("paper", {}).get("assumptions"):
            yield Paragraph("Where the paper is silent, the recipe assumes the following.")
            yield Bullets(assumptions)


@attrs.frozen
class Provenance(Section):
    """Versions, and the data's hash."""

    title: ClassVar = "Versions"
    order: ClassVar = 200

    def blocks(self, run: Run) -> Blocks:
        versions = run.results["versions"]
        everything = {"Python": versions["python"], **versions["plugins"], **versions["libraries"]}
        yield Paragraph(
            ", ".join(f"{name} {version}" for name, version in everything.items()) + "."
        )
        yield Paragraph(
            f"SHA-256 of the analysed predictors and outcomes: {run.results['data']['hash']}"
        )
