"""The command's options."""

from pathlib import Path

import click

from diabfw import InputError, hookimpl


@click.command()
@click.argument("recipes", nargs=-1, metavar="[RECIPE]...")
@click.option(
    "--repeats", type=click.IntRange(1, 1000), metavar="N", help="Seeds. [default: each recipe's]"
)
@click.option("--quick", is_flag=True, help="Only the headline figures, with fewer seeds.")
@click.option("--out", type=Path, metavar="DIR", help="The folder. [default: runs/reproduce-TIME]")
@click.option("--overwrite", is_flag=True, help="Replace earlier results in that folder.")
@click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Workers. [default: all cores]"
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write fitted folds.")
def reproduce(
    recipes: tuple[str, ...],
    repeats: int | None,
    quick: bool,
    out: Path | None,
    overwrite: bool,
    jobs: int | None,
    no_cache: bool,
) -> None:
    """Set each paper's claims beside its protocol and a leak-free study."""
    from diabfw_kit.folders import Destination
    from diabfw_reproduce import writing
    from diabfw_reproduce.loading import load_papers
    from diabfw_reproduce.paper import paper_of
    from diabfw_reproduce.reproducing import Reproducer

    papers = load_papers(recipes)
    if quick and not recipes:
        papers = [(s, r) for s, r in papers if paper_of(r).headline and paper_of(r).quick_seeds]
    destination = Destination(
        out,
        "reproduce",
        writing.files_of([paper_of(recipe).name or recipe.name for _, recipe in papers]),
        overwrite=overwrite,
        inputs=[path for _, recipe in papers for path in recipe.inputs()],
    )
    found = [
        Reproducer(source, recipe, repeats, quick, jobs=jobs, cache=not no_cache).reproduce()
        for source, recipe in papers
    ]
    if not any(each.leak_free or each.stand_ins for each in found):
        raise InputError(" ".join(why for each in found for why in each.reasons))
    with destination.staging() as folder:
        writing.write(folder, found)
    click.echo(f"{writing.terminal_summary(found)}\n\nWritten to {destination.folder}")


@hookimpl
def diabfw_command() -> click.Command:
    return reproduce
