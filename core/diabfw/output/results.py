"""results.json: a run's record, written and read by cattrs."""

import functools
import json
from pathlib import Path
from typing import Any

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn
from cattrs.preconf.json import make_converter

import diabfw.registry as registry
from diabfw.contracts.data import FlowStep
from diabfw.contracts.errors import InputError
from diabfw.contracts.figures import Fit
from diabfw.contracts.record import Departures, Record
from diabfw.contracts.views import Run
from diabfw.output.migration import from_format_1

FORMAT = 5
RESULTS = "results.json"

_converter = make_converter(omit_if_default=True, unstruct_collection_overrides={tuple: list})
_converter.register_structure_hook_func(lambda kind: kind is object, lambda value, _: value)
_converter.register_unstructure_hook_func(lambda kind: kind is object, lambda value: value)
for _kind in (FlowStep, Departures):
    _converter.register_unstructure_hook(
        _kind, lambda each: attrs.asdict(each, filter=lambda _, value: value is not None)
    )
_write_fit = make_dict_unstructure_fn(Fit, _converter, _cattrs_omit_if_default=True)
_read_fit = make_dict_structure_fn(Fit, _converter)


@_converter.register_unstructure_hook
def _with_details_inline(fit: Fit) -> dict[str, Any]:
    return {**fit.details, **_write_fit(attrs.evolve(fit, details={}))}


@_converter.register_structure_hook
def _with_details_apart(stored: Any, _: Any) -> Fit:
    details = {key: value for key, value in stored.items() if key not in attrs.fields_dict(Fit)}
    return _read_fit(stored | {"details": details}, Fit)


def as_json(record: Record) -> str:
    content = {"format": FORMAT, **_converter.unstructure(record)}
    return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False, default=str) + "\n"


def run_in(folder: Path, record: Record) -> Run:
    results = json.loads(as_json(record))
    return Run(folder, record, results, functools.partial(_table, folder), _show)


def _show(run: Run) -> Any:
    return registry.manager().hook.diabfw_show(run=run)


def _table(folder: Path, name: str) -> Any:
    return registry.manager().hook.diabfw_read_table(folder=folder, name=name)


def open_run(folder: str | Path) -> Run:
    """The run in a folder, from this release or an earlier one."""
    folder = Path(folder)
    try:
        stored = json.loads((folder / RESULTS).read_text(encoding="utf-8"))
        if (written := int(stored["format"])) <= FORMAT:
            record = _converter.structure({"parts": [], "nodes": []} | stored, Record)
    except (OSError, ValueError, KeyError, TypeError, cattrs.BaseValidationError) as error:
        raise InputError(f"{folder} is not the folder of a finished run: {error}") from None
    if written > FORMAT:
        raise InputError(f"{folder} has format {written}, from a newer diabfw; upgrade to read it")
    return run_in(folder, from_format_1(record, folder) if written == 1 else record)
