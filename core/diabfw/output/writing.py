"""Fills a run's folder: its own three files, the analyses' tables, and then the writers' files."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import tomli_w

import diabfw.registry as registry
from diabfw.contracts.backends import Staging
from diabfw.contracts.data import SYNTHETIC, Cohort, Finding
from diabfw.contracts.errors import InputError, StageError
from diabfw.contracts.record import Record
from diabfw.contracts.views import Run, RunView
from diabfw.engine.evaluation import Evaluation
from diabfw.engine.folds import Plan
from diabfw.engine.guards import blaming
from diabfw.output.recording import brought_up_to_date
from diabfw.output.results import RESULTS, as_json, run_in

_OWN = ("predictions.csv", "recipe.toml")


def open_folder(
    plan: Plan, out: str | Path | None, overwrite: bool, inputs: Iterable[Path] = ()
) -> Staging:
    recipe = plan.study.recipe
    added = [name for use in recipe.writers if plan.analyse for name in use.component.files]
    found: Staging | None = registry.manager().hook.diabfw_open_folder(
        out=out,
        owner="validation" if plan.frozen else "run",
        name="validation" if plan.frozen else recipe.name,
        files=[RESULTS, *_OWN, *added],
        overwrite=overwrite,
        inputs=[*inputs, *recipe.inputs()],
    )
    if found is None:
        raise InputError("no installed plugin implements diabfw_open_folder")
    return found


def write_run(
    done: Evaluation,
    record: Record,
    destination: Staging,
    before_writers: Callable[[Run, RunView], None] | None = None,
    tables: Callable[[Cohort], Mapping[str, Any]] = lambda cohort: {},
) -> Run:
    recipe, failures = done.plan.study.recipe, []
    with destination.staging() as scratch:
        own = _write_own(done, scratch)
        _write_analyses(done, scratch)
        _keep_tables(done, scratch, tables(done.view.cohort))
        if before_writers:
            before_writers(run_in(scratch, brought_up_to_date(record, done)), done.view)
        for use in recipe.writers if done.plan.analyse else ():
            try:
                with blaming(use):
                    use.component.write(
                        run_in(scratch, brought_up_to_date(record, done)), done.view
                    )
                    if own != _stamps(scratch):
                        own = _write_own(done, scratch)
                        raise ValueError(f"it may not change {' or '.join(_OWN)}")
                    done.ran.append(use.part())
            except (StageError, InputError) as error:  # The results are still worth keeping.
                failures.append(error)
                destination.spare_earlier()
                done.notes.append(Finding("writer-failed", str(error)))
        record = brought_up_to_date(record, done)
        (scratch / RESULTS).write_text(as_json(record), encoding="utf-8")
    if failures:
        kept = f"the rest of the run is in {destination.folder}"
        raise StageError(f"{failures[0]}; {kept}") from failures[0].__cause__
    return run_in(destination.folder, record)


def _write_own(done: Evaluation, folder: Path) -> object:
    recipe = done.plan.study.recipe
    _write_predictions(folder / "predictions.csv", done.view)
    document = f"# This run was {recipe.protocol}.\n{tomli_w.dumps(recipe.document())}"
    (folder / "recipe.toml").write_text(document, encoding="utf-8")
    return _stamps(folder)


def _stamps(folder: Path) -> object:
    found = [(folder / name).stat() for name in _OWN if (folder / name).exists()]
    return [(each.st_size, each.st_mtime_ns) for each in found]


def _keep_tables(done: Evaluation, folder: Path, tables: Mapping[str, Any]) -> None:
    for name, table in tables.items():
        registry.manager().hook.diabfw_write_table(
            folder=folder, name=name, table=done.view.gate.table(table)
        )


def _write_analyses(done: Evaluation, folder: Path) -> None:
    for analysis, made in done.analysed.items():
        use = done.plan.study.recipe.analyses[analysis]
        try:
            with blaming(use):
                tables = use.component.tables(done.view, *made)
                _keep_tables(done, folder, tables)
                settled = use.component.settled(done.view)
                done.ran.append(attrs.evolve(use.part(), tables=tuple(tables), settled=settled))
        except (StageError, InputError) as error:
            done.notes.append(Finding("analysis-failed", str(error)))


def _write_predictions(path: Path, view: RunView) -> None:
    import pyarrow as pa
    from pyarrow import csv

    rows = view.cohort.rows[view.positions]
    place = {"row": pa.array(rows, mask=rows == SYNTHETIC)}
    place |= {"repeat": view.layout.repeat, "fold": view.layout.fold}
    with path.open("wb") as file:
        for name, made in view.predictions.items():
            columns = place | {"model": pa.repeat(name, len(rows)), "outcome": made.outcome}
            columns |= {"score": made.score, "decision": made.decision.astype(np.int8)}
            columns |= {"risk": made.risk}
            if view.cohort.weight is not None or view.cohort.follow_up:
                columns["weight"] = made.weight
            # Names hold no comma or quote. Arrow writes the shortest digits that read back exactly.
            options = csv.WriteOptions(
                include_header=not file.tell(), quoting_style="none", quoting_header="none"
            )
            csv.write_csv(pa.table(columns), file, options)
