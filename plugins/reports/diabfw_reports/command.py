"""`diabfw report`."""

from pathlib import Path

import click

import diabfw
from diabfw import hookimpl


@click.command()
@click.argument("folder", type=Path, metavar="DIR")
def report(folder: Path) -> None:
    """Draw a finished run's report again. Fits nothing."""
    diabfw.component("writer", "report").write(diabfw.Run.open(folder))
    click.echo(folder / "report.html")


@hookimpl
def diabfw_command() -> click.Command:
    return report
