"""`diabfw plugins`."""

import json

import attrs
import click

from diabfw import registry
from diabfw.display import text_table
from diabfw.hooks import hookimpl


@click.group()
def plugins() -> None:
    """List the installed components."""


@plugins.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_plugins(as_json: bool) -> None:
    """List every component that a recipe can use."""
    entries = registry.entries(*registry.STAGE_KINDS)
    if as_json:
        click.echo(json.dumps([attrs.asdict(entry) for entry in entries], indent=1))
        return
    rows = [[entry.kind, entry.name, f"{entry.package} {entry.version}"] for entry in entries]
    click.echo(text_table([["kind", "name", "package"], *rows]))


@hookimpl
def diabfw_command() -> click.Command:
    return plugins
