"""Decides what to measure for a paper's recipe, and judges it."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np

import diabfw
from diabfw import Metric, Recipe, Values
from diabfw_reproduce import verdicts
from diabfw_reproduce.findings import (
    Checked,
    Compared,
    Effect,
    Judged,
    Reproduction,
    Scale,
    StoodIn,
)
from diabfw_reproduce.measuring import LOGISTIC, Measured, Measurer, Protocol
from diabfw_reproduce.paper import Contrast, Figure, Reading, paper_of

MAIN_METRICS = ("accuracy", "auc", "sensitivity")
BASELINE, ALWAYS_NO = "logistic regression", "always no"
_LEAK_FREE = Protocol("leak-free")


def _judged(figure: Figure, measured: Measured | None, seeds: int) -> Judged:
    limits = diabfw.component(Metric, figure.metric).limits
    values = measured.values(figure.claim.model, figure.metric)[:seeds] if measured else []
    spread = verdicts.spread_of(values, limits)
    return Judged(spread, verdicts.verdict_on(figure.value, figure.digits, spread))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _scale(measured: Measured, model: str, evaluation: Values) -> Scale:
    means = {metric: _mean(measured.values(model, metric)) for metric in MAIN_METRICS}
    name = BASELINE if model == LOGISTIC else model
    return Scale(name, evaluation, len(measured.records[model]), means)


class Reproducer:
    def __init__(
        self, source: str, recipe: Recipe, seeds: int | None, quick: bool, **running: Any
    ) -> None:
        self._recipe, self._paper, self._quick = recipe, paper_of(recipe), quick
        self._figures = self._paper.figures()[: 1 if quick else None]
        self._forced_seeds = seeds or ((self._paper.quick_seeds or 1) if quick else None)
        self._head, self._splits = self._figures[0], {"null": recipe.evaluation.table()}
        for given in filter(None, (claim.evaluation for claim in self._paper.claims)):
            if (key := json.dumps(given)) not in self._splits:  # With every default filled in.
                loaded = diabfw.load_recipe(source, overrides={"evaluation": given})
                self._splits[key] = loaded.evaluation.table()
        self._split = self._evaluation(self._head)
        metrics = [*MAIN_METRICS, *(each.metric for each in self._figures)]
        metrics += [self._paper.contrast.metric] if self._paper.contrast else []
        self._measure = Measurer(
            source, recipe.name, recipe.settings.seed, list(dict.fromkeys(metrics)), **running
        )
        self._published = Protocol("as published", tuple(self._paper.protocol))

    def _evaluation(self, figure: Figure) -> Values:
        return self._splits[json.dumps(figure.claim.evaluation or None)]

    def _seeds(self, figure: Figure) -> int:
        return self._forced_seeds or figure.claim.seeds or self._paper.seeds

    def _wanted(self, figures: Iterable[Figure]) -> dict[str, int]:
        return {each.claim.model: self._seeds(each) for each in sorted(figures, key=self._seeds)}

    def _without(self, label: str, names: Iterable[str], changes: Values) -> Protocol:
        kept = tuple(name for name in self._paper.protocol if name not in set(names))
        return Protocol(label, kept, changes)

    def _by_split(self) -> Iterator[tuple[Values, list[Figure]]]:
        groups: dict[str, list[Figure]] = {}
        for figure in (each for each in self._figures if not each.claim.private):
            groups.setdefault(json.dumps(self._evaluation(figure)), []).append(figure)
        yield from ((self._evaluation(group[0]), group) for group in groups.values())

    def _under(self, name: str, reading: Reading, figures: list[Figure]) -> dict[Figure, Judged]:
        chosen = [
            each for each in figures if each.claim.model in (reading.models or [each.claim.model])
        ]
        protocol = self._without(f"reading {name}", reading.without, reading.set)
        measured = self._measure(protocol, self._split, self._wanted(chosen)) if chosen else None
        return {each: _judged(each, measured, self._seeds(each)) for each in chosen if measured}

    def _claims(self) -> tuple[list[Checked], list[Scale]]:
        judged: dict[Figure, tuple[Judged, Judged]] = {}
        read: dict[str, dict[Figure, Judged]] = {}
        scales = []
        for split, figures in self._by_split():
            wanted = self._wanted(figures)
            if self._paper.contrast and not self._quick and split == self._split:
                wanted = self._contrasted(self._paper.contrast) | wanted
            published = self._measure(self._published, split, wanted)
            free = self._measure(_LEAK_FREE, split, wanted | {LOGISTIC: max(wanted.values())})
            for each in figures:
                seeds = self._seeds(each)
                judged[each] = _judged(each, published, seeds), _judged(each, free, seeds)
            if free:
                scales += [
                    _scale(free, model, split)
                    for model in dict.fromkeys([*(f.claim.model for f in figures), *free.records])
                ]
                data = free.records[LOGISTIC][0].data
                never = dict(zip(MAIN_METRICS, (1 - data.cases / data.rows, 0.5, 0), strict=True))
                scales.append(Scale(ALWAYS_NO, split, 0, never))
            if split == self._split and not self._quick:
                read = {n: self._under(n, r, figures) for n, r in self._paper.readings.items()}
        unrun = Judged(None, "not run")
        checked = [
            Checked(
                each.claim.model,
                each.metric,
                each.value,
                each.digits,
                each.claim.source,
                each.claim.private,
                self._evaluation(each),
                *judged.get(each, (unrun, unrun)),
                {name: found[each] for name, found in read.items() if each in found},
            )
            for each in self._figures
        ]
        return checked, scales

    def _contrasted(self, contrast: Contrast) -> dict[str, int]:
        return dict.fromkeys((contrast.model, *contrast.against), self._seeds(self._head))

    def _comparisons(self, contrast: Contrast) -> Iterator[Compared]:
        model, best = contrast.model, diabfw.component(Metric, contrast.metric).best
        for protocol in (self._published, _LEAK_FREE):
            if measured := self._measure(protocol, self._split, self._contrasted(contrast)):
                means = {
                    n: _mean(measured.values(n, contrast.metric)) or 0 for n in contrast.against
                }
                rival = min(means, key=lambda name: abs(means[name] - best))
                differences = {
                    metric: verdicts.difference_of(
                        measured.by_split(model, metric),
                        measured.by_split(rival, metric),
                        measured.tested_to_trained(model),
                    )
                    for metric in dict.fromkeys([contrast.metric, "accuracy", "auc"])
                }
                verdict = verdicts.whether_it_holds(
                    [(each, diabfw.component(Metric, m).best) for m, each in differences.items()]
                )
                yield Compared(protocol.label, rival, differences, verdict)

    def _effects(self) -> Iterator[Effect]:
        model, metric, wanted = (
            self._head.claim.model,
            self._head.metric,
            self._wanted([self._head]),
        )
        is_measured = self._paper.effects and not self._quick and not self._head.claim.private
        whole = self._measure(self._published, self._split, wanted) if is_measured else None
        for name, departure in self._paper.protocol.items():
            lacking = [] if departure.control else [name]
            control = self._without(f"without {name}", lacking, departure.control or {})
            adds = None
            if whole and (rest := self._measure(control, self._split, wanted)):
                if departure.control and whole.values(model, "auc") == rest.values(model, "auc"):
                    why = f"The control of {name} changes nothing: it must undo the departure."
                    self._measure.reasons[why] = None
                else:
                    # Both sides are fixed protocols on one table, so only their seeds vary.
                    adds = verdicts.difference_of(
                        whole.values(model, metric), rest.values(model, metric), 0
                    )
            yield Effect(name, departure.why, departure.inferred, bool(departure.control), adds)

    def _stand_ins(self) -> Iterator[StoodIn]:
        model = self._head.claim.model
        seeds = {model: self._forced_seeds or max(10, self._seeds(self._head))}
        for name, stand_in in self._paper.stand_ins.items():
            protocols = (
                attrs.evolve(each, label=f"{each.label}, on {name}", data=stand_in.data)
                for each in (self._published, _LEAK_FREE)
            )
            found = (self._measure(each, self._split, seeds) for each in protocols)
            published, free = (_scale(each, model, self._split) if each else None for each in found)
            yield StoodIn(name, stand_in.why, published, free)

    def reproduce(self) -> Reproduction:
        paper, recipe, (claims, scales) = self._paper, self._recipe, self._claims()
        contrast = None if self._quick or self._head.claim.private else paper.contrast
        private = dict.fromkeys(claim.private for claim in claims if claim.private)
        return Reproduction(
            recipe=recipe.name,
            title=recipe.title,
            label=paper.label or recipe.title,
            paper=paper.name or recipe.name,
            citation=paper.citation,
            method=paper.method,
            assumptions=paper.assumptions,
            table=paper.table or recipe.data.written,
            first_seed=recipe.settings.seed,
            quick=self._quick,
            headline=paper.headline and not self._head.claim.private,
            claims=tuple(claims),
            leak_free=tuple(scales),
            reading=paper.reading,
            readings={name: reading.why for name, reading in paper.readings.items()},
            contrast=contrast.claim if contrast else "",
            comparisons=tuple(self._comparisons(contrast)) if contrast else (),
            departures=tuple(self._effects()),
            stand_ins=() if self._quick else tuple(self._stand_ins()),
            reasons=(
                *self._measure.reasons,
                *(
                    f"A claim about {cohort} cannot be checked: the cohort is private."
                    for cohort in private
                ),
            ),
        )
