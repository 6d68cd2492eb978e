"""Finds the papers' recipes, and checks what they name before any is run."""

from collections.abc import Iterator, Sequence

import diabfw
from diabfw import Fault, InputError, Recipe, suggest
from diabfw_reproduce.measuring import Protocol
from diabfw_reproduce.paper import Paper, paper_of


def _results_named(paper: Paper) -> Iterator[tuple[str, str]]:
    yield from ((f"claims[{n}].model", claim.model) for n, claim in enumerate(paper.claims))
    for name, reading in paper.readings.items():
        yield from ((f"readings.{name}.models", model) for model in reading.models)
    if paper.contrast:
        yield from (("contrast", name) for name in (paper.contrast.model, *paper.contrast.against))


def _variant_faults(source: str, paper: Paper) -> Iterator[Fault]:
    """Each reading and control must itself be a valid recipe."""
    variants = [(f"readings.{n}.set", r.without, r.set) for n, r in paper.readings.items()]
    variants += [
        (f"protocol.{n}.control", (), d.control) for n, d in paper.protocol.items() if d.control
    ]
    for path, without, changes in variants:
        kept = tuple(name for name in paper.protocol if name not in without)
        overrides = {"paper.protocol": Protocol(path, kept, changes).table(source)}
        try:
            diabfw.load_recipe(source, as_published=True, overrides=overrides)
        except InputError as error:
            yield from error.under(f"paper.{path}")


def _faults(source: str, recipe: Recipe) -> Iterator[Fault]:
    paper, published = paper_of(recipe), diabfw.load_recipe(source, as_published=True)
    for path, model in _results_named(paper):
        if model not in recipe.results or model not in published.results:
            advice = suggest(model, recipe.results)
            yield Fault(f"paper.{path}", f"no result is called {model!r}. {advice}")
    yield from _variant_faults(source, paper)
    for name, reading in paper.readings.items():
        if unclaimed := set(reading.models) - {claim.model for claim in paper.claims}:
            yield Fault(f"paper.readings.{name}.models", f"no claim is about {min(unclaimed)!r}")
        for absent in (each for each in reading.without if each not in paper.protocol):
            advice = suggest(absent, paper.protocol)
            yield Fault(
                f"paper.readings.{name}.without", f"no departure is called {absent!r}. {advice}"
            )


def load_papers(sources: Sequence[str]) -> list[tuple[str, Recipe]]:
    """The named recipes or, with none named, every shipped one that has claims."""
    papers = []
    for source in sources or diabfw.shipped_recipes():
        recipe = diabfw.load_recipe(source)
        if paper_of(recipe).claims:
            if faults := list(_faults(source, recipe)):
                raise InputError(*faults, source=source)
            papers.append((source, recipe))
        elif sources:
            raise InputError(f"{source} has no [paper] with claims; use `diabfw run` for it")
    return papers
