"""Reading a run, as several sections do."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from diabfw import Run

Blocks: TypeAlias = Iterator[Any]

LOGISTIC, PREVALENCE = "baseline: logistic", "baseline: prevalence"
MOST_BARS = 20

METRIC_NAMES = {
    "auc": "AUC",
    "npv": "NPV",
    "f1": "F1",
    "mcc": "MCC",
    "brier": "Brier score",
}


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric.replace("_", " ").capitalize())


def records(run: Run, name: str) -> list[dict[Any, Any]]:
    table = run.table(name)
    return [] if table is None else table.to_dict("records")


def grouped(rows: list[dict[Any, Any]], *keys: str) -> dict[Any, list[dict[Any, Any]]]:
    groups: dict[Any, list[dict[Any, Any]]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys) if keys[1:] else row[keys[0]], []).append(
            row
        )
    return groups


def metrics_by_model(run: Run) -> dict[str, dict[str, Any]]:
    """Every result's metrics, the primary one's first, and then the baselines'."""
    found = {name: model["metrics"] for name, model in run.results["models"].items()}
    for name, rows in grouped(records(run, "baselines"), "model").items():
        found[name] = {row["metric"]: row for row in rows}
    return found


def primary_of(run: Run) -> dict[str, Any]:
    model: dict[str, Any] = run.results["models"][run.results["primary"]]
    return model


def evaluation_in_words(run: Run) -> str:
    if validation := run.results.get("validation"):
        return f"{validation['label']} of a saved model"
    evaluation, splits = run.recipe["evaluation"], run.results["splits"]
    repeated = (
        f", repeated {evaluation['repeats']} times" if evaluation.get("repeats", 1) > 1 else ""
    )
    known = {
        "kfold": f"{evaluation.get('folds')}-fold cross-validation",
        "holdout": f"a random split with {evaluation.get('test_size', 0):.0%} of the rows held out",
        "by_column": (
            f"cross-validation over the {len(splits)} values of {evaluation.get('column')}"
        ),
        "temporal": (
            f"training on earlier rows and testing on later ones, by {evaluation.get('column')}"
        ),
    }
    return known.get(evaluation["use"], f"the splitter {evaluation['use']}") + repeated


def threshold_in_words(run: Run) -> str:
    rule = run.recipe.get("decision", {})
    for target in ("sensitivity", "specificity"):
        if target in rule:
            return f"chosen inside the training rows for a {target} of {rule[target]:.0%}"
    if rule.get("youden"):
        return "chosen inside the training rows to maximise Youden's index"
    return f"fixed at a score of {rule.get('threshold', 0.5):g}"
