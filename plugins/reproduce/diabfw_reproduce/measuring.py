"""Measures each claim of a paper's recipe under each protocol, over seeds."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

import diabfw
from diabfw import Fault, InputError, Recipe, suggest
from diabfw_kit.terminal import progress_bar
from diabfw_reproduce.paper import Claim, paper_of

_MOST_CELLS_AT_ONCE = 50_000_000

Figures = dict[tuple[str, str], list[float | None]]
"""For each model and metric, a value for each seed."""


def load_papers(sources: Sequence[str]) -> list[tuple[str, Recipe]]:
    """The named recipes or, with none named, every shipped one that has claims."""
    papers = []
    for source in sources or diabfw.shipped_recipes():
        recipe = diabfw.load_recipe(source)
        claims = paper_of(recipe).claims
        if not claims and sources:
            raise InputError(f"{source} has no [paper] with claims; use `diabfw run` for it")
        if not claims:
            continue
        published = diabfw.load_recipe(source, as_published=True)
        faults = [
            Fault(
                f"paper.claims[{n}].model",
                f"no result is called {c.model!r}. {suggest(c.model, recipe.results)}",
            )
            for n, c in enumerate(claims)
            if c.model not in recipe.results or c.model not in published.results
        ]
        if faults:
            raise InputError(*faults, source=source)
        papers.append((source, recipe))
    return papers


def reproduce(source: str, recipe: Recipe, seeds: int | None, **running: Any) -> dict[str, Any]:
    paper = paper_of(recipe)
    seeds = seeds or paper.seeds
    departures = tuple(paper.protocol)

    @functools.cache
    def measure(evaluation: str, protocol: tuple[str, ...] | bool) -> Figures | InputError:
        claims = [c for c in paper.claims if not c.private and _evaluation(recipe, c) == evaluation]
        try:
            return _measure(
                source, recipe, claims, json.loads(evaluation), protocol, seeds, running
            )
        except InputError as error:
            return error

    rows = []
    for claim in paper.claims:
        evaluation = _evaluation(recipe, claim)
        row: dict[str, Any] = {"model": claim.model, "metric": claim.metric, "claimed": claim.value}
        row |= {"evaluation": json.loads(evaluation), "leak_free": None, "as_published": None}
        row |= {"departures": {}, "verdict": "not run", "reasons": []}
        rows.append(row)
        if claim.private:
            row["reasons"].append(
                f"A claim about {claim.private} cannot be checked: the cohort is private."
            )
            continue

        def figure(
            protocol: tuple[str, ...] | bool, row: dict[str, Any] = row
        ) -> dict[str, Any] | None:
            found = measure(json.dumps(row["evaluation"]), protocol)
            if isinstance(found, InputError):
                row["reasons"] += [f"Not run: {fault.message}." for fault in found.faults]
                return None
            return _spread(found[row["model"], row["metric"]])

        row["leak_free"], row["as_published"] = figure(False), figure(departures or True)
        for name in departures:
            if (alone := figure((name,))) and row["leak_free"]:
                row["departures"][name] = alone | {"adds": alone["mean"] - row["leak_free"]["mean"]}
        row["reasons"] = list(dict.fromkeys(row["reasons"]))
        row |= _verdict(claim, row["as_published"], row["leak_free"])
    return {
        "recipe": recipe.name,
        "title": recipe.title,
        "paper": paper.name or recipe.name,
        "citation": paper.citation,
        "method": paper.method,
        "assumptions": list(paper.assumptions),
        "dataset": recipe.data.written,
        "seeds": [recipe.settings.seed + offset for offset in range(seeds)],
        "protocol": {name: departure.why for name, departure in paper.protocol.items()},
        "claims": rows,
    }


def _evaluation(recipe: Recipe, claim: Claim) -> str:
    return json.dumps(claim.evaluation or recipe.evaluation.table())


def _measure(
    source: str,
    recipe: Recipe,
    claims: Sequence[Claim],
    evaluation: dict[str, Any],
    protocol: tuple[str, ...] | bool,
    seeds: int,
    running: dict[str, Any],
) -> Figures:
    models, metrics = (
        list(dict.fromkeys(getattr(c, key) for c in claims)) for key in ("model", "metric")
    )
    figures: Figures = {(model, metric): [] for model in models for metric in metrics}
    label = (
        " + ".join(protocol)
        if isinstance(protocol, tuple)
        else "as published"
        if protocol
        else "leak-free"
    )
    waiting, bar = [], None
    for offset in range(seeds):
        overrides = {
            "seed": recipe.settings.seed + offset,
            "evaluation": evaluation,
            "metrics": metrics,
        }
        waiting.append(
            diabfw.prepare(source, as_published=protocol, overrides=overrides, only=models)
        )
        if (
            offset + 1 < seeds
            and sum(s.cohort.predictors.values.size for s in waiting) < _MOST_CELLS_AT_ONCE
        ):
            continue
        each = len(waiting[0].splits) * len(waiting[0].recipe.results)
        if bar is None:
            bar = progress_bar(seeds * each, f"{recipe.name}, {evaluation['use']}, {label}")
        advance = functools.partial(_advance, bar, bar.n)
        for record in diabfw.evaluate(waiting, progress=advance, **running):
            for (model, metric), values in figures.items():
                values.append(record.models[model].metrics[metric].value)
        waiting = []
    if bar is not None:
        bar.close()
    return figures


def _advance(bar: Any, start: int, done: int, _total: int) -> None:
    bar.update(start + done - bar.n)


def _spread(values: list[float | None]) -> dict[str, Any] | None:
    defined = [value for value in values if value is not None]
    if not defined:
        return None
    return {
        "mean": float(np.mean(defined)),
        "min": min(defined),
        "max": max(defined),
        "values": values,
    }


def _verdict(
    claim: Claim, published: dict[str, Any] | None, leak_free: dict[str, Any] | None
) -> dict[str, Any]:
    """A claim comes back where some seed does as well, to the digits that the paper prints."""
    rounding = 0.5 * 10 ** -max(2, len(repr(claim.value).partition(".")[2]))
    best = diabfw.component(diabfw.Metric, claim.metric).best
    allowed = abs(claim.value - best) + rounding
    reached = {
        key: sum(value is not None and abs(value - best) <= allowed for value in found["values"])
        for key, found in (("as_published", published), ("leak_free", leak_free))
        if found
    }
    if published is None:
        return {"seeds_reaching": reached}
    return {
        "seeds_reaching": reached,
        "verdict": "came back" if reached["as_published"] else "did not come back",
    }
