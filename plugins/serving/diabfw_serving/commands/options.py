"""Options that the commands share."""

from collections.abc import Callable

import click


def _parse_units(_context: object, _option: object, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [each.rpartition("=") for each in given]
    if not all(name and unit for name, _, unit in pairs):
        raise click.BadParameter("write VARIABLE=UNIT, as in glucose=mmol/L")
    return {name: unit for name, _, unit in pairs}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.option(
            "--decimal",
            type=click.Choice([".", ","]),
            help="The decimal mark, where cells do not show it.",
        ),
        click.option("--sheet", metavar="NAME", help="The workbook's sheet."),
        click.option(
            "--encoding", metavar="NAME", help="The text's encoding, where it is not UTF-8."
        ),
        click.option(
            "--unit",
            "units",
            metavar="VARIABLE=UNIT",
            multiple=True,
            callback=_parse_units,
            help="A variable's unit in this table.",
        ),
    ):
        command = decorate(command)
    return command


trust_option = click.option(
    "--trust", is_flag=True, help="Open a model that wraps an estimator, from someone you trust."
)
