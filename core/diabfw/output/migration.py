"""Format 1 recorded neither parts nor nodes, so they are read from its recipe.toml."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from diabfw.contracts.entries import Entry
from diabfw.contracts.errors import InputError
from diabfw.contracts.observers import Writer
from diabfw.contracts.record import Record
from diabfw.recipe.documents import Document, read_document
from diabfw.recipe.graph import Use, nodes_of, parts_of, recorded
from diabfw.recipe.loading import build_recipe
from diabfw.recipe.parsing import Parser


class _Absent(Writer):
    def write(self, *_: object) -> None: ...

    def objections(self, _: object) -> tuple[()]:
        return ()


class _Lenient(Parser):
    """A run must open where its plugins are no longer installed."""

    def use(
        self, kinds: Sequence[str], table: Document, path: str, own_keys: Sequence[str] = ()
    ) -> Use:
        if found := Parser().use(kinds, table, path, own_keys):
            return found
        options = {key: value for key, value in table.items() if key not in ("use", *own_keys)}
        fields = {key: attrs.field(default=None, type=Any) for key in options}
        stand_in = attrs.make_class("Absent", fields, (_Absent,))(**options)
        return Use(Entry(" or ".join(kinds), table["use"], ""), stand_in, path, table["use"])


def from_format_1(record: Record, folder: Path) -> Record:
    try:
        document, _ = read_document(folder / "recipe.toml")
        recipe = build_recipe(_Lenient(), dict(document), record.protocol == "as-published")
        results = [recipe.results[name] for name in record.models]
    except InputError, KeyError:  # Its figures still stand.
        return record
    uses = [recipe.data, *recipe.before_split, recipe.decider, *recipe.metrics.values()]
    uses += [recipe.evaluation] * (record.validation is None)
    fits = (fit for model in record.models.values() for fit in model.fits)
    uses += [recipe.calibrator] * any(fit.recalibrated for fit in fits)
    parts = [use.part() for use in [*uses, *recipe.analyses.values()] if use]
    parts += [part for node in nodes_of(results) for part in parts_of(node)]
    once = {(part.path, part.name): part for part in parts}
    return attrs.evolve(record, parts=tuple(once.values()), nodes=recorded(results))
