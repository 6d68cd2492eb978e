"""`diabfw report`."""

import itertools
from pathlib import Path

import click

import diabfw
from diabfw import hookimpl


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["html", "docx"], case_sensitive=False),
    default="html",
    help="The page, or a Word file with its figures as PDF and PNG.",
)
def report(folder: Path, kind: str) -> None:
    """Draw a finished run's report again. Fits nothing."""
    from diabfw_kit.folders import Destination
    from diabfw_kit.ledger import Ledger, recover

    if kind == "docx":
        from diabfw_reports.word import write_document as write
    else:
        from diabfw_reports.report import write_page as write
    main = f"report.{kind}"
    recover(folder)
    run = diabfw.open_run(folder)
    owner = "validation" if run.record.validation is not None else "run"
    destination = Destination(folder, owner, [main], name="report", amend=True)
    with destination.staging() as scratch:
        write(run, scratch)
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
    click.echo(folder / beside / main if main in kept else folder / main)


@hookimpl
def diabfw_command() -> click.Command:
    return report
