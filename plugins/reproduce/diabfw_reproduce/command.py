"""The command's options."""

from pathlib import Path

import click

from diabfw import hookimpl


@click.command()
@click.argument("recipes", nargs=-1, metavar="[RECIPE]...")
@click.option(
    "--repeats", type=click.IntRange(1, 1000), metavar="N", help="Seeds. [default: each recipe's]"
)
@click.option("--out", type=Path, metavar="DIR", help="The folder. [default: runs/reproduce-TIME]")
@click.option("--overwrite", is_flag=True, help="Replace earlier results in that folder.")
@click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers. [default: all cores]"
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write fitted folds.")
def reproduce(
    recipes: tuple[str, ...],
    repeats: int | None,
    out: Path | None,
    overwrite: bool,
    jobs: int | None,
    no_cache: bool,
) -> None:
    """Set each paper's claims beside its protocol and a leak-free study."""
    from diabfw_kit.folders import Destination
    from diabfw_reproduce import measuring, writing
    from diabfw_reproduce.paper import paper_of

    papers = measuring.load_papers(recipes)
    destination = Destination(
        out,
        "reproduce",
        writing.files_of([paper_of(recipe).name or recipe.name for _, recipe in papers]),
        overwrite=overwrite,
        inputs=[path for _, recipe in papers for path in recipe.inputs()],
    )
    found = []
    for source, recipe in papers:
        found.append(measuring.reproduce(source, recipe, repeats, jobs=jobs, cache=not no_cache))
        click.echo(writing.terminal_summary(found[-1]))
    with destination.staging() as folder:
        writing.write(folder, found)
    click.echo(f"{writing.LEGEND}\n\nWritten to {destination.folder}")


@hookimpl
def diabfw_command() -> click.Command:
    return reproduce
