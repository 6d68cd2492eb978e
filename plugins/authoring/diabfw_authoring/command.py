"""The command and its subcommands."""

import json
from pathlib import Path
from typing import Any

import click

import diabfw
from diabfw import InputError, hookimpl, suggest
from diabfw_kit.terminal import text_table

_KIND = click.Choice(diabfw.KINDS)


def _named(name: str, kind: str | None) -> list[Any]:
    """A network is registered under two kinds."""
    installed = diabfw.entries(*filter(None, [kind]))
    if found := [
        entry for entry in installed if name in (entry.name, f"{entry.package}:{entry.name}")
    ]:
        return found
    raise InputError(
        f"no plugin is called {name!r}. {suggest(name, [entry.name for entry in installed])}"
    )


@click.group()
def plugins() -> None:
    """List, describe, check or start plugins."""


@plugins.command("list")
@click.option("--kind", type=_KIND, help="Only this kind.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, with every option and an example."
)
@click.option("--long", is_flag=True, help="Add options, defaults and an example.")
def list_plugins(kind: str | None, long: bool, as_json: bool) -> None:
    """List every component, and any that is broken."""
    from diabfw_authoring.catalogue import catalogue

    found = catalogue(kind, describe_built_in=as_json or long)
    if as_json:
        click.echo(json.dumps(found, indent=1))
    elif long:
        from diabfw_authoring.describing import terminal_entry

        click.echo("\n\n".join(map(terminal_entry, found)))
    else:
        rows = [
            [each["kind"], each["name"], each["package"], each["problem"] or ""] for each in found
        ]
        click.echo(text_table([["kind", "name", "package", ""], *rows]))
        click.echo(
            "\nFor options, defaults and an example, use --long or `diabfw plugins show NAME`."
        )


@plugins.command()
@click.argument("name")
@click.option("--kind", type=_KIND, help="Where two kinds share the name.")
def show(name: str, kind: str | None) -> None:
    """Print a component's package, options, defaults and an example."""
    from diabfw_authoring.describing import describe, terminal_entry

    click.echo("\n\n".join(terminal_entry(describe(entry)) for entry in _named(name, kind)))


@plugins.command()
@click.argument("name")
@click.option("--kind", type=_KIND, help="Where two kinds share the name.")
def check(name: str, kind: str | None) -> None:
    """Run the conformance suite on a component."""
    from diabfw_kit.conformance import run_checks

    failed = False
    for entry in _named(name, kind):
        click.echo(f"{entry.name}, of the kind {entry.kind}, from {entry.package}:")
        for result in run_checks(entry.kind, f"{entry.package}:{entry.name}"):
            click.echo(f"  {result}")
            failed |= result.status == "FAILED"
    if failed:
        raise click.ClickException(f"{name} does not conform")


@plugins.command()
@click.argument("name")
@click.option("--kind", type=_KIND, required=True, help="The kind of stage.")
def new(name: str, kind: str) -> None:
    """Write a package, diabfw-NAME, with a working component and its test."""
    from diabfw_authoring.scaffold import scaffold

    folder = scaffold(name, kind, Path())
    click.echo(f"Wrote {folder}. Next:\n  pip install ./{folder}\n  diabfw plugins check {name}")


@plugins.command()
@click.option("--package", metavar="NAME", help="Only this package's components.")
def reference(package: str | None) -> None:
    """Print a reference of every recipe key and component, as Markdown."""
    from diabfw_authoring.describing import reference_page

    click.echo(reference_page(package), nl=False)


@plugins.command()
@click.option("--package", metavar="NAME", help="Only this package's components.")
def schema(package: str | None) -> None:
    """Print a JSON Schema of recipes, for completion in editors."""
    from diabfw_authoring.schema import recipe_schema

    click.echo(json.dumps(recipe_schema(package), indent=1))


@plugins.command()
def interface() -> None:
    """Print every public name of the Python interface, as Markdown."""
    from diabfw_authoring.interface import interface_page

    click.echo(interface_page(), nl=False)


@hookimpl
def diabfw_command() -> click.Command:
    return plugins
