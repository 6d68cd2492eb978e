"""`diabfw report`."""

import itertools
from pathlib import Path

import click

import diabfw
from diabfw import hookimpl

_PAGE = "report.html"


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
def report(folder: Path) -> None:
    """Draw a finished run's report again. Fits nothing."""
    from diabfw_kit.folders import Destination
    from diabfw_kit.ledger import Ledger, recover
    from diabfw_reports.report import Report

    recover(folder)
    run = diabfw.open_run(folder)
    owner = "validation" if run.record.validation is not None else "run"
    destination = Destination(folder, owner, [_PAGE], name="report", amend=True)
    with destination.staging() as scratch:
        Report().draw(run, scratch)
        kept = destination.in_the_way(scratch)
        is_free = Ledger(folder, owner).is_free
        places = itertools.chain(["redrawn"], map("redrawn-{}".format, itertools.count(2)))
        beside = next(place for place in places if all(is_free(f"{place}/{n}") for n in kept))
        for name in kept:
            (scratch / beside / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).rename(scratch / beside / name)
    if kept:
        click.echo(
            f"Kept {', '.join(kept)}, which may hold your changes. The new versions are in "
            f"{folder / beside}.",
            err=True,
        )
    click.echo(folder / beside / _PAGE if _PAGE in kept else folder / _PAGE)


@hookimpl
def diabfw_command() -> click.Command:
    return report
