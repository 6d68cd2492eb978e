"""A cohort whose predictors come through the model's own intake, and the rest from its recipe."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diabfw import Cohort, DataRequest, Dataset, Features, Ints
from diabfw_kit.tables.cells import Series, Style
from diabfw_kit.tables.cohorts import Given, build_cohort
from diabfw_kit.tables.dataset import TableDataset
from diabfw_kit.tables.identifiers import named_like_an_identifier
from diabfw_kit.tables.raw import RawTable
from diabfw_kit.tables.reader import Reader
from diabfw_kit.tables.units import unit_key
from diabfw_kit.tables.variable import Variable
from diabfw_kit.tables.words import fold, squash
from diabfw_serving.intake.definitions import Definition
from diabfw_serving.intake.places import Place
from diabfw_serving.intake.taking import Intake, Taken

_MOST_IDENTIFIERS = 4


@attrs.frozen(eq=False)
class Read:
    cohort: Cohort
    """With the rows that the model refuses."""
    taken: Taken
    positions: Ints
    """Each row's, in `taken`."""
    identifiers: dict[str, Any]
    """By header, each row's identifier as text."""


def _cells(values: np.ndarray, levels: tuple[str, ...], is_date: bool) -> Any:
    gaps = np.isnan(values)
    whole = np.where(gaps, 0, values).astype(np.int64) if levels or is_date else values
    cells = pa.array(whole.astype("datetime64[D]") if is_date else whole, mask=gaps)
    return pa.array(levels).take(cells) if levels else cells.cast(pa.string()) if is_date else cells


def _key_for(definition: Definition, dataset: TableDataset) -> str | None:
    for name in (definition.name, definition.header):
        if keys := [key for key in dataset.variables if name and squash(key) == squash(name)]:
            return keys[0]
    return None


def _mapped(
    definition: Definition,
    theirs: Variable,
    header: str,
    usual: Place | None,
    dataset: TableDataset,
) -> Place:
    """What the recipe does not say is as it would be in `predict`."""
    place = usual if usual and usual.header == header else Place(header, definition.unit)
    unit = theirs.column_unit or theirs.unit or dataset.units.get(header) or place.declared
    ours = definition.variable
    is_ours = theirs.recode.items() <= ours.recode.items()
    codes = Variable(
        missing=ours.missing + theirs.missing + dataset.missing_codes(header),
        recode=ours.recode if is_ours else theirs.recode,
    )
    return Place(header, place.implied, unit if definition.unit else None, codes)


def _take(intake: Intake, dataset: TableDataset, raw: RawTable) -> tuple[Taken, set[str]]:
    """Also, the variables that mean the same to the recipe as to the model."""
    places, columns, alike = intake.locate(raw, {}), dict(raw.columns), set()
    style = Style(dataset.decimal, dataset.date_format, dataset.missing_codes)
    read = Reader(raw, dataset.variables, style)
    for name, definition in intake.definitions.items():
        key, usual = _key_for(definition, dataset), places.get(name)
        theirs = dataset.variables.get(key or "", Variable())
        if key and (theirs.formula or theirs.range):
            if definition.name == key or not theirs.formula:
                made = read(key)
                columns[f"({key})"] = _cells(made.values, made.levels, made.kind == "date")
                unit = (made.unit or None) if definition.unit else None
                places[name] = Place(f"({key})", definition.unit, unit, Variable())
        elif key or usual:
            header = raw.header(theirs.column or key) if key else usual.header if usual else ""
            places[name] = place = _mapped(definition, theirs, header, usual, dataset)
            unit = theirs.unit or (definition.unit if key else place.unit) or ""
            if unit_key(unit) == unit_key(definition.unit) and (
                key or not definition.variable.recode
            ):
                alike.add(name)
        elif not raw.find(name):
            alike.add(name)
    taken = intake.take(
        attrs.evolve(raw, columns=columns), places, dataset.decimal, dataset.date_format
    )
    for flaw in (each for each in read.take_flaws() if each.implausible is None):
        taken.sheet.problems.add((flaw.name,), flaw.rows, flaw.why.partition("; ")[0])
    headers = {name: frozenset([place.header]) for name, place in places.items()}
    series = {
        n: attrs.evolve(s, sources=headers.get(n, frozenset()), unit=intake.definitions[n].unit)
        for n, s in taken.series.items()
    }
    return attrs.evolve(taken, series=series), alike


def _identifiers(dataset: TableDataset, raw: RawTable, cohort: Cohort) -> dict[str, Any]:
    named = [dataset.group, *(n for n, why in cohort.left_out.items() if why == "identifier")]
    named += [header for header in raw.columns if named_like_an_identifier(header)]
    found = {}
    for header in dict.fromkeys(filter(None, (raw.find(name) for name in named if name))):
        texts = pc.utf8_lower(raw.columns[header].take(cohort.rows).cast(pa.string()))
        texts = pc.replace_substring_regex(texts, r"\.0+\s*$|[\s\pP]", "")
        digits = pc.replace_substring_regex(texts, r"^[\D0]+", "")  # Exports lose a prefix.
        texts = digits if pc.count_distinct(digits) == pc.count_distinct(texts) else texts
        if pc.count_distinct(texts).as_py() > len(cohort) / 20:
            found[fold(header)] = pc.if_else(pc.equal(texts, ""), None, texts)
    return dict(list(found.items())[:_MOST_IDENTIFIERS])


def _from_a_plugin(intake: Intake, cohort: Cohort) -> Read:
    found = cohort.predictors
    columns = {
        column.name: _cells(values, column.levels, column.unit == "date")
        for column, values in zip(found.columns, found.values.T, strict=True)
    }
    raw = RawTable("the dataset", columns, len(cohort), lambda row: f"row {row + 1}")
    places = {
        name: attrs.evolve(place, declared=found.column(place.header).unit or None)
        if intake.definitions[name].unit
        else place
        for name, place in intake.locate(raw, {}).items()
    }
    taken = intake.take(raw, places)
    return Read(attrs.evolve(cohort, predictors=taken.features), taken, np.arange(len(cohort)), {})


def read_cohort(
    intake: Intake,
    dataset: Dataset,
    request: DataRequest,
    *,
    others: bool,
    if_there: Sequence[str] = (),
) -> Read:
    """With `others`, the table's further predictors follow the model's. Those of `if_there` that it
    has are set aside."""
    if not isinstance(dataset, TableDataset):
        return _from_a_plugin(intake, dataset.load(request))
    dataset = dataset.defined()
    raw = dataset.table(request)
    wanted = [name for name in if_there if raw.find(name) or name in dataset.variables]
    request = attrs.evolve(request, also=(*request.also, *wanted))
    taken, alike = _take(intake, dataset, raw)
    predictors: dict[str, Series] = {name: taken.series[name] for name in taken.features.names}
    given = Given(predictors, {name: taken.series[name] for name in alike}, others)
    cohort = build_cohort(dataset, raw, request, given)
    rest = cohort.predictors.select(range(len(predictors), len(cohort.predictors.columns)))
    values = np.hstack([taken.features.values[cohort.rows], rest.values])
    cohort = attrs.evolve(
        cohort, predictors=Features(values, taken.features.columns + rest.columns)
    )
    return Read(cohort, taken, cohort.rows, _identifiers(dataset, raw, cohort))
