"""`diabfw report`."""

from pathlib import Path

import click

import diabfw
from diabfw import hookimpl

_PAGE, _BESIDE = "report.html", "redrawn"


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
def report(folder: Path) -> None:
    """Draw a finished run's report again. Fits nothing."""
    from diabfw_kit.folders import Destination
    from diabfw_kit.ledger import recover
    from diabfw_reports.report import Report

    recover(folder)
    run = diabfw.open_run(folder)
    owner = "validation" if run.record.validation is not None else "run"
    destination = Destination(folder, owner, [_PAGE], name="report", amend=True)
    with destination.staging() as scratch:
        Report().draw(run, scratch)
        kept = destination.in_the_way(scratch)
        for name in kept:
            (scratch / _BESIDE / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).rename(scratch / _BESIDE / name)
    if kept:
        click.echo(
            f"Kept {', '.join(kept)}, which may hold your changes. The new versions are in "
            f"{folder / _BESIDE}.",
            err=True,
        )
    click.echo(folder / _BESIDE / _PAGE if _PAGE in kept else folder / _PAGE)


@hookimpl
def diabfw_command() -> click.Command:
    return report
