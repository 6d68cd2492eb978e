"""Runs a recipe under one protocol, over seeds. No result is run twice under the same one."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import diabfw
from diabfw import InputError, Record, Study, Values
from diabfw_kit.terminal import progress_bar

_MOST_CELLS_AT_ONCE = 50_000_000
_ADDED = "of_this_variant"

LOGISTIC = "baseline/baseline"
_BASELINE = {
    "features.baseline": {"steps": [{"use": n} for n in ("encode", "impute", "standardize")]},
    "models.baseline": {"use": "logistic", "features": ["baseline"]},
}


@attrs.frozen
class Protocol:
    """Some of a paper's departures, and further overrides. With neither, it is leak-free."""

    label: str
    departures: tuple[str, ...] = ()
    changes: Values = attrs.Factory(dict)
    data: Values | None = None

    def table(self, source: str) -> Values:
        """As a `[paper.protocol]`: the chosen departures, and then the overrides."""
        stated: Any = diabfw.read_document(source)[0]["paper"]
        chosen = {name: stated["protocol"][name] for name in self.departures}
        return {**chosen, _ADDED: {"why": self.label, "set": self.changes}}


@attrs.frozen
class Measured:
    """By result, the record of each seed."""

    records: Mapping[str, Sequence[Record]]

    def values(self, model: str, metric: str) -> list[float | None]:
        return [each.models[model].metrics[metric].value for each in self.records[model]]

    def by_split(self, model: str, metric: str) -> list[float | None]:
        return [v for each in self.records[model] for v in each.models[model].folds[metric].values]

    def tested_to_trained(self, model: str) -> float:
        split = self.records[model][0].splits[0]
        return split.test / split.train


class Measurer:
    def __init__(
        self, source: str, name: str, seed: int, metrics: list[str], **running: Any
    ) -> None:
        self._source, self._name, self._seed, self._metrics = source, name, seed, metrics
        self._running = running
        self._done: dict[str, dict[tuple[str, int], Record]] = defaultdict(dict)
        self.reasons: dict[str, None] = {}
        """Why anything could not be run."""

    def __call__(
        self, protocol: Protocol, evaluation: Values, seeds: Mapping[str, int]
    ) -> Measured | None:
        """`seeds` gives each wanted result its number."""
        key = json.dumps([*attrs.astuple(protocol)[1:], evaluation], sort_keys=True)
        done = self._done[key]
        lacking = {
            offset: [m for m, count in seeds.items() if offset < count and (m, offset) not in done]
            for offset in range(max(seeds.values()))
        }
        try:
            self._run(protocol, evaluation, {n: each for n, each in lacking.items() if each}, done)
        except InputError as error:
            self.reasons |= dict.fromkeys(
                f"Not run: {fault.message.rstrip('.')}." for fault in error.faults
            )
            return None
        return Measured({m: [done[m, n] for n in range(count)] for m, count in seeds.items()})

    def _study(
        self, protocol: Protocol, evaluation: Values, offset: int, models: list[str]
    ) -> Study:
        overrides: dict[str, object] = {"seed": self._seed + offset, "metrics": self._metrics}
        overrides |= _BASELINE | ({"data": protocol.data} if protocol.data else {})
        # A claim's own split comes first, since a departure may change it further.
        first = {"why": protocol.label, "set": {"evaluation": evaluation}}
        if not protocol.departures and not protocol.changes:
            overrides["evaluation"] = evaluation
        else:
            overrides["paper.protocol"] = {f"{_ADDED}_first": first, **protocol.table(self._source)}
        is_published = "paper.protocol" in overrides
        return diabfw.prepare(
            self._source, as_published=is_published, overrides=overrides, only=models
        )

    def _run(
        self,
        protocol: Protocol,
        evaluation: Values,
        lacking: Mapping[int, list[str]],
        done: dict[tuple[str, int], Record],
    ) -> None:
        waiting: dict[int, Study] = {}
        for offset, models in lacking.items():
            waiting[offset] = self._study(protocol, evaluation, offset, models)
            cells = sum(study.cohort.predictors.values.size for study in waiting.values())
            if offset == max(lacking) or cells >= _MOST_CELLS_AT_ONCE:
                records = self._evaluate(f"{self._name}, {protocol.label}", list(waiting.values()))
                for number, record in zip(waiting, records, strict=True):
                    done |= {(model, number): record for model in record.models}
                waiting = {}

    def _evaluate(self, label: str, studies: list[Study]) -> list[Record]:
        total = sum(len(study.splits) * len(study.recipe.results) for study in studies)
        with progress_bar(total, label) as bar:
            return diabfw.evaluate(
                studies, progress=lambda done, _: bar.update(done - bar.n), **self._running
            )
