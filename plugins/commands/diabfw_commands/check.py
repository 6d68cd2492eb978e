"""`diabfw check`."""

import textwrap
from collections.abc import Iterator
from typing import Any

import click

import diabfw
from diabfw import hookimpl
from diabfw_commands.run import study_options


def _weighting(study: diabfw.Study) -> Iterator[str]:
    cohort = study.cohort
    if study.censoring:
        yield textwrap.fill(study.censoring, 100)
    if (weight := cohort.outcome_weight) is not None:
        yield f"With their weights, {100 * (weight @ cohort.outcome) / weight.sum():.4g}% are cases"


@click.command()
@study_options
def check(recipe: str, **options: Any) -> None:
    """Validate a recipe and audit its data. Fits no model."""
    from diabfw_kit.terminal import describe_findings, describe_flow, printable

    study = diabfw.check(recipe, **options)
    cohort, results = study.cohort, study.recipe.results
    lines = [f"{study.recipe.title} ({study.recipe.protocol})"]
    if cohort.flow:
        lines.append(describe_flow(cohort.flow))
    lines += [
        f"Cases: {cohort.outcome.sum():,} of {len(cohort):,} ({cohort.positive})",
        *_weighting(study),
        f"Predictors ({len(cohort.predictors.columns):,}): {', '.join(cohort.predictors.names)}",
        f"Results: {len(results)}, with {study.recipe.primary} first. Splits: {len(study.splits)}",
        "",
        *describe_findings(cohort.findings),
        "Ready to run.",
    ]
    click.echo(printable("\n".join(lines)))


@hookimpl
def diabfw_command() -> click.Command:
    return check
